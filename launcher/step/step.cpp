#include "launcher/step/step.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/failure.hpp"
#include "launcher/prepare/images.hpp"
#include "launcher/results/progress.hpp"
#include "launcher/results/strikes.hpp"
#include "launcher/step/finish.hpp"
#include "launcher/step/observed.hpp"
#include "launcher/step/output.hpp"
#include "launcher/step/printout.hpp"
#include "launcher/step/rendezvous.hpp"
#include "launcher/step/staging.hpp"
#include "launcher/step/symptoms.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using Ended = RunRecord::Outcome;

bool is_sound_log(const fs::path& path) {
  try {
    return runlog::read_summary(path).design.has_value();
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool is_block_finished(const Run& run) {
  std::error_code absent;
  return std::ranges::any_of(
      fs::directory_iterator(run.place().parent_path(), absent), [&](const fs::path& attempt) {
        const auto log_of = [&](const Arm& arm) { return attempt / (arm.name + ".h5"); };
        return std::ranges::all_of(
                   run.arms, [](const fs::path& log) { return fs::exists(log); }, log_of) &&
               std::ranges::all_of(run.arms, is_sound_log, log_of);
      });
}

// A block that has begun is finished.
bool is_past_budget(const Run& run) {
  const double budget = run.manifest.study.node_hours;
  return budget > 0 && !fs::exists(run.place()) && Progress(run.folder, run.manifest).node_hours >= budget;
}

class Step {
 public:
  explicit Step(const fs::path& path) : run_(path), strikes_(run_.folder.runs() / run_.cell.id) {}

  void perform(const Command& command) {
    if (is_block_finished(run_) || strikes_.stop_cell() || is_past_budget(run_)) return;
    fs::create_directories(run_.place());
    // A folder, since making one is atomic also where a shared file system has no locks.
    if (!fs::create_directory(run_.claim())) return;
    try {
      const auto environment = prepare();
      const double launched = execute(command, environment);
      if (run_.warms_up()) {
        record(Ended::aside);
      } else {
        publish(launched);
      }
    } catch (const std::exception& error) {
      fail(error.what());
    }
    for (const auto& file : fs::directory_iterator(run_.claim())) fs::remove(file);
  }

 private:
  // Returns the environment of the ranks.
  Environment prepare() {
    const Study& study = run_.manifest.study;
    const auto scheduler = make_scheduler(study, run_.folder.output());
    prepare_images(run_.folder, run_.manifest, /*on_compute_node=*/true);
    Environment environment{{kRanksPerNodeVariable, std::to_string(run_.cell.shape.ranks_per_node)}};
    if (!study.command.empty()) environment.merge(rendezvous(run_.folder, *scheduler, run_.cell.shape));
    if (run_.cell.workload.contains("stage"))
      environment.insert({{kAllocationVariable, run_.attempt}, {kScratchVariable, study.site.scratch}});
    environment.merge(current_environment());
    staging_s_ = stage(run_.folder, study, run_.cell, *scheduler, environment);
    return environment;
  }

  // Returns when it was launched, in seconds of Unix time.
  [[nodiscard]] double execute(const Command& words, const Environment& environment) {
    const Study& study = run_.manifest.study;
    const auto command =
        run_.cell.is_observed(study)
            ? order_observation(words, run_.claim(), run_.cell.builtin.empty() ? study.home() : "/",
                                run_.runtime().image.empty())
            : joined({words, {"--log=" + run_.draft().string()}});
    const int timeout = run_timeout(study, run_.manifest.estimates.at(run_.cell.id));
    Printout printout(run_);
    record_preparation();
    const Seconds launched = std::chrono::system_clock::now().time_since_epoch();
    const auto& output = printout.shared();
    const auto status =
        wait_for(spawn(command, environment, Descriptor("/dev/null", O_RDONLY), output, output),
                 Seconds(timeout), [&] { return printout.floods(); });
    const int ranks = run_.cell.shape.ranks();
    const auto failed = status == 0 ? std::nullopt : failed_rank(run_.claim(), ranks);
    printout.finish(failed ? failed->rank : ranks - 1);
    if (status == 0) return launched.count();
    if (interrupted())
      throw std::runtime_error("stopped by a signal: cancelled, preempted or at its job's time limit");
    if (!status) {
      throw std::runtime_error(
          fmt::format("no end after {}. If it is slow and not hung, raise `timeout` under [design]",
                      format_duration(timeout)));
    }
    throw std::runtime_error(failed ? failed->describe()
                                    : fmt::format("{} ended with status {}", command[0], *status));
  }

  void publish(double launched) {
    auto log = finish_log(run_, launched);
    if (staging_s_) log.summary.figures["staging_s"] = *staging_s_;
    runlog::write(run_.file(".h5"), log);
    record(Ended::done, cost_of(log.summary));
    strikes_.forget(run_.name);
  }

  [[noreturn]] void fail(const std::string& reason) {
    runlog::Failure failure{reason, excerpt_of(run_.file(".out"))};
    const auto* symptom = symptom_in(reason + '\n' + failure.output);
    if (symptom != nullptr && !interrupted()) failure.reason += fmt::format(". {}", symptom->remedy);
    const bool passes = interrupted() || (symptom != nullptr && symptom->passes);
    auto message = fmt::format("{} failed in block {} of {}: {}\n{}", run_.name, run_.block,
                               run_.cell.describe(run_.manifest.study), failure.reason, failure.output);
    record(interrupted() ? Ended::cut_off : Ended::failed);
    if (run_.warms_up()) throw std::runtime_error(message);
    if (!passes) strikes_.add(run_.name, fmt::format("{}-{}", run_.block, run_.attempt));
    try {
      runlog::write_failure(run_.file(runlog::kFailureExtension), failure);
    } catch (const std::system_error& error) {
      message += error.what();
    }
    throw std::runtime_error(message);
  }

  // Staging and preparing cost node-hours, but are no part of a run's own time.
  void record_preparation() {
    if (std::chrono::steady_clock::now() - since_ > std::chrono::milliseconds(500)) record(Ended::aside);
  }

  void record(Ended outcome, double cost = 0) {
    const auto now = std::chrono::steady_clock::now();
    append_to_journal(run_.folder,
                      {run_.cell.id, run_.block, run_.attempt, outcome == Ended::aside ? "-" : run_.name,
                       outcome, Seconds(now - std::exchange(since_, now)).count(), cost});
  }

  Run run_;
  Strikes strikes_;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
  std::optional<double> staging_s_;
};

}  // namespace

void step(const fs::path& run, const Command& command) {
  catch_interruptions();
  Step(fs::absolute(run)).perform(command);
}

}  // namespace tare::launcher
