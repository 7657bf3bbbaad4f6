#include "launcher/rounds/round.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/common/files.hpp"
#include "analysis/runlog/roster.hpp"
#include "launcher/plan/waves.hpp"
#include "launcher/prepare/images.hpp"
#include "launcher/prepare/scripts.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string key_of(const Block& block) { return fmt::format("{}/{}", block.cell->id, block.number); }

Progress audited(const Folder& folder, const Manifest& manifest) {
  audit_journal(folder);
  return {folder, manifest};
}

std::optional<FirstWave> first_wave_of(const CellProgress& progress, const Study& study) {
  FirstWave wave{.node_hours_a_block = progress.node_hours(study.repeats) / study.repeats};
  for (const auto& runtime : study.runtimes) {
    if (runtime.name != study.baseline() || study.runtimes.size() == 1)
      wave.contrasts.push_back(progress.contrast(runtime.name, study.baseline(), study.repeats));
  }
  return progress.cell.builtin.empty() && std::ssize(wave.contrasts[0]) == study.repeats ? std::optional(wave)
                                                                                         : std::nullopt;
}

// The first so many tasks.
std::vector<Submission> within(std::vector<Submission> submissions, size_t tasks) {
  for (auto& submission : submissions) tasks -= submission.tasks = std::min(submission.tasks, tasks);
  std::erase_if(submissions, [](const Submission& submission) { return submission.tasks == 0; });
  return submissions;
}

}  // namespace

Round::Round(Folder folder)
    : folder_(std::move(folder)), manifest_(read_manifest(folder_)), progress_(audited(folder_, manifest_)) {
  ledger_.queued_tasks = manifest_.limits.queued_tasks;
  if (fs::exists(folder_.ledger())) {
    const auto stored = json::parse(read_text(folder_.ledger()));
    ledger_ = {stored.at("tries"), stored.at("queued_tasks")};
  }
  auto remarks = decide_second_wave();
  const double budget = manifest_.study.node_hours;
  if (budget > 0 && progress_.node_hours >= budget && progress_.blocks_finished < progress_.blocks) {
    remarks.push_back(fmt::format("The study stopped at its budget of {} node-hours.", budget));
  } else {
    plan();
  }
  write_roster(std::move(remarks));
}

// From the first wave alone, so that it comes out the same in every round.
std::vector<std::string> Round::decide_second_wave() {
  const Study& study = manifest_.study;
  if (study.precision == 0) return {};
  std::vector<const CellProgress*> ready;
  std::vector<FirstWave> waves;
  double left = study.node_hours > 0 ? study.node_hours : INFINITY;
  for (const auto& cell : progress_.cells) {
    left -= cell.node_hours(study.repeats);
    if (auto wave = first_wave_of(cell, study)) {
      ready.push_back(&cell);
      waves.push_back(std::move(*wave));
    }
  }
  const auto second = plan_second_wave(study, waves, left);
  for (size_t index = 0; index < ready.size(); ++index) {
    auto count = std::ssize(ready[index]->blocks);
    while (count > second.blocks[index] && ready[index]->blocks[count - 1].logs() == 0) --count;
    manifest_.blocks[ready[index]->cell.id] = std::max(static_cast<int>(count), second.blocks[index]);
  }
  write_manifest(folder_, manifest_);
  progress_ = Progress(folder_, manifest_);
  if (second.cut_short == 0) return {};
  return {fmt::format("`max_repeats` or the budget kept {} from the precision of {}%.",
                      counted(second.cut_short, "cell"), study.precision)};
}

void Round::write_roster(std::vector<std::string> remarks) const {
  remarks.insert(remarks.begin(), manifest_.extensions.begin(), manifest_.extensions.end());
  runlog::Roster roster{.study = manifest_.id, .remarks = std::move(remarks)};
  roster.baseline = manifest_.study.baseline();
  for (const auto& cell : progress_.cells)
    roster.cells.push_back(
        {cell.cell.id, cell.cell.describe(manifest_.study), cell.arms, static_cast<int>(cell.blocks.size())});
  runlog::write_roster(folder_.root() / runlog::kRosterFile, roster);
}

void Round::plan() {
  const Study& study = manifest_.study;
  std::vector<Block> due;
  auto estimates = manifest_.estimates;
  for (const auto& progress : progress_.cells) {
    // What has run knows better. A run that was cut off would have taken longer than it had.
    double& seconds = estimates.at(progress.cell.id);
    is_guess_ |= !study.command.empty() && application_of(study, progress.cell).estimate == 0 &&
                 progress.cell.builtin.empty() && progress.longest_run_s == 0 &&
                 seconds == guess_seconds(study, progress.cell);
    seconds = std::max(progress.longest_run_s > 0 ? progress.longest_run_s : seconds,
                       2 * progress.longest_cut_off_s);
    for (int number = 1; number <= std::ssize(progress.blocks) && !progress.stopped; ++number) {
      const Block block{&progress.cell, number};
      const auto tries = ledger_.tries.find(key_of(block));
      if (progress.blocks[number - 1].finished() == nullptr &&
          (tries == ledger_.tries.end() || tries->second <= study.retries))
        due.push_back(block);
    }
  }
  jobs_ = plan_jobs(study, due, estimates, manifest_.limits);
  submissions_ = write_scripts(folder_, manifest_, jobs_);
}

void Round::submit(size_t reserved) {
  prepare_images(folder_, manifest_, /*on_compute_node=*/false);
  if (fs::exists(folder_.cancelled())) return;
  const auto scheduler = make_scheduler(manifest_.study, folder_.output());
  std::vector<Submission> taken;
  while (taken.empty()) {
    auto offered = within(submissions_, std::max(ledger_.queued_tasks, reserved + 1) - reserved);
    try {
      offered.resize(scheduler->submit(offered, manifest_.limits));
      taken = offered;
    } catch (const QueueFull&) {
      if (offered[0].tasks == 1) throw;
      ledger_.queued_tasks = offered[0].tasks / 2;
    }
  }
  for (size_t job = 0; job < taken.size(); ++job) {
    for (const auto& allocation : std::span(jobs_[job].allocations).first(taken[job].tasks)) {
      for (const Block& block : allocation.blocks) ++ledger_.tries[key_of(block)];
    }
  }
  publish_text(folder_.ledger(),
               json{{"tries", ledger_.tries}, {"queued_tasks", ledger_.queued_tasks}}.dump());
}

}  // namespace tare::launcher
