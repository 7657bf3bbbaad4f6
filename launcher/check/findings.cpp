#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/failure.hpp"
#include "launcher/check/short_study.hpp"
#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// In the order in which a run meets them.
constexpr std::array kTrials{"start-up", "results", "data", "handshake", "transport", "GPU", "workload"};
constexpr const char* kFailed = "FAILED";

class Examiner {
 public:
  Examiner(const Folder& folder, const Study& study, Arm arm)
      : folder_(&folder), study_(&study), arm_(std::move(arm)) {}

  void examine(const CellProgress& cell) {
    const auto logs = summaries_of(*folder_, cell);
    const std::string trial = cell.cell.builtin == kSelfTest ? "GPU" : "workload";
    if (cell.cell.builtin == kHandshake) {
      examine_handshake(cell, logs);
    } else if (logs.contains(arm_.name)) {
      marks.try_emplace(trial, "ok");
      compare_missing(logs);
    } else if (const auto failure = failure_in(cell);
               !study_->trains() && failure.reason.starts_with("no end after")) {
      if (marks[trial] != kFailed) marks[trial] = "still ran after " + format_duration(kLongestCheck);
    } else {
      fail(trial, failure);
    }
  }

  std::map<std::string, std::string> marks;
  std::vector<std::pair<std::string, runlog::Failure>> failures;

 private:
  [[nodiscard]] fs::path failure_file(const CellProgress& cell) const {
    const auto& files = cell.blocks[0].failures;
    const auto own =
        std::ranges::find(files, arm_.name, [](const fs::path& file) { return file.stem().string(); });
    return own != files.end() && fs::exists(*own) ? *own : fs::path();
  }

  [[nodiscard]] runlog::Failure failure_in(const CellProgress& cell) const {
    const auto file = failure_file(cell);
    if (!file.empty()) return runlog::read_failure(file);
    return {fmt::format(
        "its job left no record. See {}; if nothing is there, compute nodes cannot see that folder: choose "
        "a shared one with -o",
        folder_->output().string())};
  }

  void fail(const std::string& trial, const runlog::Failure& failure) {
    marks[trial] = kFailed;
    if (std::ranges::none_of(failures,
                             [&](const auto& known) { return known.second.reason == failure.reason; }))
      failures.emplace_back(trial, failure);
  }

  void examine_handshake(const CellProgress& cell, const std::map<std::string, runlog::Summary>& logs) {
    if (const auto runtime = make_runtime(arm_.runtime);
        runtime && !runtime->can_mount_twin() && !arm_.runtime.image.empty())
      return;
    if (const auto log = logs.find(arm_.name); log != logs.end()) {
      const Shape& shape = cell.cell.shape;
      marks.insert({{"start-up", fmt::format("{:.2f} s", log->second.startup_s.value_or(0))},
                    {"results", "ok"},
                    {"data", "ok"},
                    {"handshake",
                     fmt::format("{} on {}", counted(shape.ranks(), "rank"), counted(shape.nodes, "node"))},
                    {"transport", log->second.provenance.at("transport")}});
      if (const auto base = logs.find(study_->baseline()); base != logs.end())
        compare_transport(base->second.provenance.at("transport"));
      return;
    }
    const auto failure = failure_in(cell);
    const auto output = failure_file(cell).replace_extension(".out");
    const auto said = failure.reason + (fs::exists(output) ? read_text(output) : "");
    std::string culprit =
        mentions(said, {"tare-probe started"}) && !mentions(said, {"did not run in its container"})
            ? "handshake"
            : "start-up";
    for (const auto& [phrase, trial] : {std::pair{"the results folder", "results"},
                                        {"cannot read the data", "data"},
                                        {"its transport was", "transport"}}) {
      if (mentions(said, {phrase})) culprit = trial;
    }
    for (const auto* trial = kTrials.begin(); *trial != culprit; ++trial) marks[*trial] = "ok";
    fail(culprit, failure);
  }

  void compare_missing(const std::map<std::string, runlog::Summary>& logs) {
    const auto missing = [&](const std::string& arm) {
      return logs.contains(arm) && logs.at(arm).provenance.contains("not_found")
                 ? logs.at(arm).provenance.at("not_found")
                 : "none";
    };
    if (missing(arm_.name) == "none" || missing(arm_.name) == missing(study_->baseline()) ||
        std::ranges::count(arm_.runtime.differs, "commands") > 0)
      return;
    fail("workload",
         {fmt::format(
             "it ended well, but could not find {}. For the twin image, name it in `pack` under [workload]",
             missing(arm_.name))});
  }

  void compare_transport(const std::string& baseline) {
    if (marks["transport"] == baseline || std::ranges::count(arm_.runtime.differs, "transport") > 0) return;
    fail("transport",
         {fmt::format(
             R"(it is '{}', but '{}' under {}, so the comparison would be confounded. Give the image the )"
             R"(network's libraries or, if that is what you study, set differs = ["transport"])",
             marks["transport"], baseline, study_->baseline())});
  }

  const Folder* folder_;
  const Study* study_;
  Arm arm_;
};

}  // namespace

Findings findings_of(const Folder& folder, const Study& study, const Progress& progress) {
  constexpr auto kWord = analysis::Column::Role::word;
  Findings findings{{.title = "Check of " + study.name,
                     .caption = "A dash was not tried.",
                     .columns = {{"", "runtime", kWord}}}};
  for (const char* trial : kTrials) findings.table.columns.push_back({"", trial, kWord});
  for (const Arm& arm : arms_of(study, progress.cells[0].cell.shape)) {
    Examiner examiner(folder, study, arm);
    // The handshake's cell comes after the workload's, and says best what is wrong.
    for (auto cell = progress.cells.rbegin(); cell != progress.cells.rend(); ++cell) examiner.examine(*cell);
    auto& cells = findings.table.rows.emplace_back().cells;
    cells.push_back(analysis::text_cell(arm.name));
    for (const char* trial : kTrials)
      cells.push_back(analysis::text_cell(examiner.marks.contains(trial) ? examiner.marks[trial] : "-"));
    for (const auto& [trial, failure] : examiner.failures)
      findings.remedies +=
          fmt::format("\n{}, {}: {}\n{}", arm.name, trial, failure.reason, quoted_lines(failure.output));
  }
  return findings;
}

}  // namespace tare::launcher
