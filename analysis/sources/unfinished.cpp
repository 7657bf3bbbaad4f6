#include "analysis/sources/unfinished.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/runlog/failure.hpp"

namespace tare::analysis {
namespace {

using Cause = Omission::Cause;

Labels of_arm(Labels labels, const std::string& arm) {
  if (auto& runtime = labels[std::string(kRuntime)]; runtime.empty()) runtime = arm;
  return labels;
}

const CellRecord& record_of(const Cells& cells, const Cells::Key& key) {
  static const CellRecord without_logs;
  const auto found = cells.records.find(key);
  return found != cells.records.end() ? found->second : without_logs;
}

const std::set<int>& blocks_of(const CellRecord& cell, const std::string& arm) {
  static const std::set<int> none;
  const auto found = cell.blocks_of.find(arm);
  return found != cell.blocks_of.end() ? found->second : none;
}

using Failures = std::vector<std::pair<std::filesystem::path, runlog::Failure>>;

Failures read_failures(const RunFiles& files, Collector& collector) {
  Failures failures;
  for (const auto& file : files.failures) {
    try {
      failures.emplace_back(file.path, runlog::read_failure(file.path));
    } catch (const std::runtime_error& error) {
      collector.exclude(file.path, error.what());
    }
  }
  for (const auto& file : files.unfinished) {
    failures.emplace_back(file.path,
                          runlog::Failure{.reason = "it has not ended, or was cut off with its job or node",
                                          .kind = runlog::Failure::Kind::stopped});
  }
  return failures;
}

}  // namespace

bool CellRecord::is_selected(const std::string& arm, const Collector& collector) const {
  return rows.empty() ||
         std::ranges::any_of(rows, [&](const Labels& row) { return collector.selects(of_arm(row, arm)); });
}

std::string_view cell_folder(const std::filesystem::path& run) {
  std::string_view folder = run.native();
  for (int level = 0; level < 3; ++level) folder = folder.substr(0, folder.rfind('/'));
  return folder;
}

void account_for_unfinished(const RunFiles& files, const Cells& cells, Collector& collector) {
  std::set<std::pair<Cells::Key, std::string>> seen;
  for (const auto& [path, failure] : read_failures(files, collector)) {
    const auto folder = cells.by_folder.find(cell_folder(path));
    const auto key = folder != cells.by_folder.end() ? folder->second : Cells::Key{};
    const auto& cell = record_of(cells, key);
    const auto arm = (path.extension() == runlog::kFailureExtension ? path.stem() : path.filename()).string();
    // A copy of a results folder holds the same failures again.
    const bool is_copy =
        !key.first.empty() && !seen.emplace(key, path.native().substr(cell_folder(path).size())).second;
    if (is_copy || !cell.is_selected(arm, collector)) continue;

    Omission omission{path, "the run failed: " + failure.reason, Cause::failed, arm, key.first};
    if (failure.kind == runlog::Failure::Kind::stopped) {
      const auto block = to_number(path.parent_path().parent_path().filename().string());
      const bool redone = std::ranges::count(blocks_of(cell, arm), block) > 0;
      // With a list of planned runs, one that is still owed shows as missing.
      omission.cause = redone || cells.planned.contains(key.first) ? Cause::stopped : Cause::other;
      omission.reason = "not the run's fault: " + failure.reason;
    } else {
      for (const auto& row : cell.rows) collector.count_failure(of_arm(row, arm));
    }
    collector.exclude(std::move(omission));
  }
}

void list_missing(const runlog::Roster& roster, const std::filesystem::path& folder, const Cells& cells,
                  Collector& collector) {
  for (const auto& planned : roster.cells) {
    const auto& cell = record_of(cells, {roster.study, planned.id});
    for (const auto& arm : planned.arms) {
      const auto lacking = planned.blocks - std::ssize(blocks_of(cell, arm));
      if (lacking <= 0 || !cell.is_selected(arm, collector)) continue;
      collector.miss({.path = folder,
                      .reason = fmt::format("{} lacks {} of its {} runs at {}", arm, lacking, planned.blocks,
                                            planned.description),
                      .arm = arm,
                      .study = roster.study});
    }
  }
}

}  // namespace tare::analysis
