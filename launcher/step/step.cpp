#include "launcher/step/step.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <set>

#include <fcntl.h>
#include <fmt/ranges.h>

#include "analysis/runlog/failure.hpp"
#include "launcher/campaign/images.hpp"
#include "launcher/campaign/progress.hpp"
#include "launcher/runtime/twin.hpp"
#include "launcher/scheduler/scheduler.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// Its start, where a runtime says what it disliked before it prints its help, and its end.
std::string excerpt_of(const fs::path& output) {
  constexpr std::streamoff kBytes = 4096;
  constexpr size_t kFirst = 3;
  constexpr size_t kLast = 15;
  std::ifstream file(output, std::ios::ate);
  const std::streamoff size = file.tellg();
  const auto piece = [&](std::streamoff start) {
    std::string text(std::clamp<std::streamoff>(size - start, 0, kBytes), '\0');
    file.seekg(start).read(text.data(), std::ssize(text));
    return text;
  };
  auto head = split(piece(0), "\r\n");
  if (size > kBytes || head.size() > kFirst + kLast) {
    head.resize(std::min(head.size(), kFirst));
    head.insert(head.end(), {"...", last_lines(piece(std::max<std::streamoff>(size - kBytes, 0)), kLast)});
  }
  return fmt::format("{}\n", fmt::join(head, "\n"));
}

class Step {
 public:
  explicit Step(const fs::path& run)
      : folder_(run.parent_path().parent_path().parent_path().parent_path()),
        manifest_(read_manifest(folder_)),
        name_(run.filename()) {
    const auto cells = cells_of(manifest_.study);
    const auto cell =
        std::ranges::find(cells, run.parent_path().parent_path().filename().string(), &Cell::id);
    const auto number = run.parent_path().filename().string();
    std::from_chars(number.data(), number.data() + number.size(), block_);
    if (cell != cells.end()) {
      cell_ = *cell;
      arms_ = arms_of(manifest_.study, cell_.shape);
    }
    if (arms_.empty() || block_ < 1 || block_ > manifest_.study.repeats ||
        (name_ != kWarmUp && std::ranges::count(arms_, name_, &Arm::name) == 0)) {
      throw std::invalid_argument(fmt::format("{} is not a run of the study in its folder", run.string()));
    }
    attempt_ = folder_.block({&cell_, block_}) / make_scheduler(manifest_.study, folder_.output())->attempt();
    claim_ = attempt_ / fmt::format(".{}.claim", name_);
  }

  void run(const Command& command) const {
    if (inspect_block(attempt_.parent_path(), arms_).finished) return;
    fs::create_directories(attempt_);
    // A folder, since making one is atomic also where a shared file system has no locks.
    if (!fs::create_directory(claim_)) return;
    try {
      prepare_images(folder_, manifest_);
      const double launched = execute(command);
      if (name_ != kWarmUp) publish(launched);
      fs::remove(draft());
    } catch (const std::exception& error) {
      const runlog::Failure failure{error.what(), excerpt_of(file(".out"))};
      if (name_ != kWarmUp) runlog::write_failure(file(runlog::kFailureExtension), failure);
      throw std::runtime_error(fmt::format("{} failed in block {} of {}: {}\n{}", name_, block_,
                                           cell_.describe(manifest_.study), failure.reason, failure.output));
    }
  }

 private:
  [[nodiscard]] fs::path file(std::string_view extension) const {
    return attempt_ / (name_ + std::string(extension));
  }
  [[nodiscard]] fs::path draft() const { return claim_ / "run.h5"; }

  // Returns when it was launched, in seconds of Unix time.
  [[nodiscard]] double execute(Command command) const {
    command.push_back("--log=" + draft().string());
    const int timeout = run_timeout(manifest_.study, manifest_.estimates.at(cell_.id));
    const Descriptor output(file(".out"), O_WRONLY | O_CREAT | O_APPEND);
    const Seconds launched = std::chrono::system_clock::now().time_since_epoch();
    const auto status =
        wait_for(spawn(command, current_environment(), Descriptor("/dev/null", O_RDONLY), output, output),
                 Seconds(timeout));
    if (status == 0) return launched.count();
    if (interrupted())
      throw std::runtime_error("stopped by a signal: cancelled, preempted or at its job's time limit");
    throw std::runtime_error(status
                                 ? fmt::format("{} ended with status {}", command[0], *status)
                                 : fmt::format("no end after {}, its `timeout`", format_duration(timeout)));
  }

  [[nodiscard]] Expectation expectation(const RuntimeSpec& spec) const {
    const auto runtime = make_runtime(spec);
    return {.ranks = cell_.shape.ranks(),
            .hosts = manifest_.study.site.scheduler == "local" ? 1 : cell_.shape.nodes,
            .container = runtime ? runtime->container() : "native",
            .twin = runtime && spec.image.empty() ? twin_identity(folder_.twin()) : ""};
  }

  void publish(double launched) const {
    if (!fs::exists(draft())) throw std::runtime_error("the trainer ended without writing its log");
    const Study& study = manifest_.study;
    const auto arm = std::ranges::find(arms_, name_, &Arm::name);
    const auto expected = expectation(arm->runtime);
    auto log = runlog::read(draft());
    verify(log, expected);

    auto& summary = log.summary;
    const auto order = block_order(arms_.size(), block_, study.seed, cell_.id);
    summary.runtime = name_;
    summary.design = {
        .study = manifest_.id,
        .name = study.name,
        .cell = cell_.id,
        .attempt = attempt_.filename(),
        .block = block_,
        .position = 1 + static_cast<int>(std::ranges::find(order, arm - arms_.begin()) - order.begin()),
        .margin_pct = study.margin,
        .differs = arm->runtime.differs};
    // Rank 0 shares this node, and so this clock.
    summary.startup_s = summary.figures.at("first_step_unix_s") - launched;
    summary.figures["nodes"] = cell_.shape.nodes;  // the local scheduler's are pretended
    summary.factors.erase("threads");              // a factor only where the study names it
    for (const auto* values : {&cell_.workload, &cell_.scale}) {
      for (const auto& [key, value] : *values) summary.factors[key] = value;
    }
    std::vector<std::string> settings;
    for (const auto& [name, value] : arm->settings) {
      // A study's own variables may hold secrets.
      settings.push_back(arm->runtime.env.contains(name) ? name : fmt::format("{}={}", name, value));
    }
    summary.provenance["settings"] = fmt::to_string(fmt::join(settings, " "));
    if (expected.container != "native") {
      summary.provenance["runtime_version"] = manifest_.runtime_versions.at(name_);
      summary.provenance["image_hash"] =
          expected.twin.empty() ? manifest_.image_hashes.at(name_) : expected.twin;
    }
    runlog::write(file(".h5"), log);
  }

  Folder folder_;
  Manifest manifest_;
  std::string name_;
  Cell cell_{};
  std::vector<Arm> arms_;
  int block_ = 0;
  fs::path attempt_;
  fs::path claim_;
};

}  // namespace

void verify(const runlog::RunLog& log, const Expectation& expected) {
  if (log.summary.ranks != expected.ranks) {
    throw std::runtime_error(fmt::format(
        "it ran on {}, not the {} planned. Check `mpi` under [site] against `srun --mpi=list`, and that the "
        "runtime passes the environment on",
        counted(log.summary.ranks, "rank"), expected.ranks));
  }
  std::set<std::string> hosts;
  for (int number = 0; const auto& rank : log.ranks) {
    if (rank.at("container") != expected.container) {
      throw std::runtime_error(fmt::format("rank {} did not run in its container: it saw '{}', not '{}'",
                                           number, rank.at("container"), expected.container));
    }
    if (!expected.twin.empty() && rank.at("twin") != expected.twin) {
      throw std::runtime_error(fmt::format(
          "rank {} did not run in its container: its root is not this study's twin image", number));
    }
    hosts.insert(rank.at("host"));
    ++number;
  }
  if (std::ssize(hosts) != expected.hosts) {
    throw std::runtime_error(
        fmt::format("it ran on {}, not the {} planned", counted(hosts.size(), "node"), expected.hosts));
  }
}

void step(const fs::path& run, const Command& command) {
  catch_interruptions();
  Step(fs::absolute(run)).run(command);
}

}  // namespace tare::launcher
