// HPL prints a heading, a row and a check of the residual for each system that it solves.
#include <re2/re2.h>

#include "analysis/sources/tools/reading.hpp"

namespace tare::analysis {

std::vector<ToolRun> read_hpl(std::string_view text, const std::filesystem::path& /*path*/) {
  if (!has(text, "T/V ") || !has(text, "Gflops")) return {};
  // Vendors' builds add columns on the right.
  static const RE2 row(
      R"(^(W[RC]\w*)\s+(\d+)\s+(\d+)\s+(\d{1,9})\s+(\d{1,9})\s+([\d.]+)\s+([\d.]+(?:e[+-]\d\d)?)(?:\s|$))");
  std::vector<ToolRun> runs;
  std::string last_row;
  for (const auto& line : lines_by_printer(text)) {
    ToolRun run;
    int64_t rows = 0;
    int64_t columns = 0;
    std::string seconds;
    std::string rate;
    if (line.text.starts_with('W') &&
        RE2::PartialMatch(std::string(line.text), row, &run.settings["variant"], &run.settings["order"],
                          &run.settings["nb"], &rows, &columns, &seconds, &rate)) {
      run.settings["grid"] = std::to_string(rows) + 'x' + std::to_string(columns);
      run.settings["ranks"] = std::to_string(rows * columns);
      run.figures = {printed_figure("gflops", rate, "Gflop/s"), printed_figure("time", seconds, "s")};
      last_row = line.text;
      if (line.is_last_unended) run.fault = "the file ends within its row";
      runs.push_back(std::move(run));
    } else if (!runs.empty() && line.text.starts_with("HPL_pdgesv() start time")) {
      runs.back().identity = last_row + std::string(line.text);
    } else if (!runs.empty() && line.text.starts_with("||Ax-b||") && line.text.ends_with("FAILED")) {
      runs.back().fail("its residual check failed");
    }
  }
  if (runs.empty() && has(text, "HPLinpack")) runs.push_back({.fault = "HPL ended without a result"});
  return runs;
}

}  // namespace tare::analysis
