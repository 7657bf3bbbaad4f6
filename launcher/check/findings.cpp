#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/stats/evidence.hpp"
#include "analysis/stats/results.hpp"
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
      if (cell.cell.builtin.empty()) examine_evidence(cell, logs);
    } else if (auto failure = failure_in(cell);
               !study_->trains() && failure.kind == runlog::Failure::Kind::timed_out) {
      if (marks[trial] != kFailed) marks[trial] = "still ran after " + format_duration(kLongestCheck);
    } else {
      may_need_other_mpi |= failures.empty() && !study_->command.empty() && cell.cell.shape.ranks() > 1;
      failure.reason.insert(0, place_of(cell));
      fail(trial, failure);
    }
  }

  bool may_need_other_mpi = false;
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
      marks.insert({{"start-up", fmt::format("{:.2f} s", log->second.startup_s.value_or(0))},
                    {"results", "ok"},
                    {"data", "ok"}});
      if (study_->builtins_only) examine_evidence(cell, logs);
      if (study_->command.empty()) mark_ranks(cell.cell.shape, log->second);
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

  void mark_ranks(const Shape& shape, const runlog::Summary& log) {
    const auto& version = analysis::label(log.provenance, "mpi_version");
    marks["handshake"] =
        fmt::format("{} on {}{}", counted(shape.ranks(), "rank"), counted(shape.nodes, "node"),
                    version.empty() || study_->command.empty() ? "" : " of " + version);
    if (log.provenance.contains("transport")) marks["transport"] = log.provenance.at("transport");
  }

  // The check objects to all that would make a report's row confounded.
  void examine_evidence(const CellProgress& cell, const std::map<std::string, runlog::Summary>& logs) {
    mark_ranks(cell.cell.shape, logs.at(arm_.name));
    const auto details_of = [&](const std::string& arm) {
      const auto& log = logs.at(arm);
      return analysis::Details{.own = true,
                               .design = log.design,
                               .figures = log.figures,
                               .provenance = log.provenance,
                               .results = log.results};
    };
    // Held against itself, the baseline can still miss a reference.
    const auto baseline = logs.contains(study_->baseline()) ? study_->baseline() : arm_.name;
    const auto own = details_of(arm_.name);
    const auto base = details_of(baseline);
    const std::vector<analysis::Sample> own_runs{{.value = 1, .details = &own}};
    const std::vector<analysis::Sample> base_runs{{.value = 1, .details = &base}};
    analysis::Findings results;
    analysis::compare_results({arm_.name, own_runs}, {baseline, base_runs}, results);
    for (const auto& note : results.notes)
      fail("workload", {fmt::format("{}{}. The comparison would be confounded", place_of(cell), note)});
    if (arm_.name == baseline) return;
    analysis::Findings found;
    for (const auto& objection : analysis::weigh_evidence({arm_.name, own_runs}, {baseline, base_runs},
                                                          std::string(analysis::kRuntime), found)) {
      fail("workload",
           {fmt::format("{}. The comparison would be confounded. Remove the difference or, if it is what "
                        "you study, declare it with `differs`",
                        objection)});
    }
  }

  // Says which case or application is meant, where the study has several.
  [[nodiscard]] std::string place_of(const CellProgress& cell) const {
    return study_->cases.size() > 1 && cell.cell.builtin.empty()
               ? fmt::format("at {}, ", cell.cell.describe(*study_))
               : "";
  }

  const Folder* folder_;
  const Study* study_;
  Arm arm_;
};

}  // namespace

Findings findings_of(const Folder& folder, const Study& study, const Progress& progress) {
  constexpr auto kWord = analysis::Column::Role::word;
  Findings findings{{.title = "Check of " + study.name,
                     .caption = "A dash marks what could not be tried, or does not apply.",
                     .columns = {{"", "runtime", kWord}}}};
  for (const char* trial : kTrials) findings.table.columns.push_back({"", trial, kWord});
  for (const Arm& arm : arms_of(study, progress.cells[0].cell.shape)) {
    Examiner examiner(folder, study, arm);
    // The handshake's cell comes after the workload's, and says best what is wrong.
    for (auto cell = progress.cells.rbegin(); cell != progress.cells.rend(); ++cell) examiner.examine(*cell);
    if (examiner.may_need_other_mpi && arm.name != runlog::kNativeDefault)
      findings.may_need_other_mpi.push_back(arm.runtime);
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
