#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "analysis/report/formats/formats.hpp"
#include "analysis/runlog/failure.hpp"
#include "launcher/campaign/watch.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

std::string queue_of(const Folder& folder, const Study& study) {
  try {
    return describe(make_scheduler(study, folder.output())->active_jobs());
  } catch (const Unreachable& error) {
    return fmt::format("unknown ({})", error.what());
  }
}

}  // namespace

std::string describe_failures(const Progress& progress) {
  std::map<std::pair<std::string, std::string>, std::pair<fs::path, size_t>> kinds;
  for (const auto& [block, runs, state] : progress.entries()) {
    if (state.finished) continue;
    for (const auto& path : state.failures) {
      auto& [latest, count] = kinds[{path.stem(), runlog::read_failure(path).reason}];
      if (count++ == 0 || fs::last_write_time(path) > fs::last_write_time(latest)) latest = path;
    }
  }
  std::string text;
  for (const auto& [kind, failures] : kinds) {
    text += fmt::format("\n{} of {} failed: {}\nThe latest, {}:\n", counted(failures.second, "run"),
                        kind.first, kind.second, failures.first.string());
    for (const auto& line : split(runlog::read_failure(failures.first).output, "\n"))
      text += fmt::format("  | {}\n", line);
  }
  return text;
}

int status_command(const fs::path& results) {
  const Folder folder(results);
  const auto study = read_manifest(folder).study;
  const auto queue = queue_of(folder, study);
  const Progress progress(folder, study);
  const size_t blocks = progress.entries().size();
  analysis::Table table{
      .title = "Study " + study.name,
      .caption = fmt::format("{} of {} done, {} of {} finished. Jobs: {}.", progress.runs_done(),
                             counted(progress.runs(), "run"), blocks - progress.unfinished().size(),
                             counted(blocks, "block"), queue),
      .columns = {
          {"", "cell", analysis::Column::Role::word}, {"", "blocks"}, {"", "finished"}, {"", "failed runs"}}};
  // A cell's blocks follow each other.
  for (size_t first = 0; first < blocks; first += study.repeats) {
    size_t finished = 0;
    size_t failed = 0;
    for (const auto& entry : std::span(progress.entries()).subspan(first, study.repeats)) {
      finished += entry.state.finished ? 1 : 0;
      failed += entry.state.failures.size();
    }
    table.rows.push_back({{analysis::text_cell(progress.entries()[first].block.cell->describe(study)),
                           analysis::count_cell(study.repeats), analysis::count_cell(finished),
                           analysis::count_cell(failed)}});
  }
  std::cout << analysis::write_text({table}) << describe_failures(progress);
  return 0;
}

}  // namespace tare::launcher
