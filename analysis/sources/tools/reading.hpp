#pragma once

#include <span>

#include <nlohmann/json_fwd.hpp>

#include "analysis/sources/csv_records.hpp"
#include "analysis/sources/tools/tools.hpp"

// What the readers of several tools' results have in common.
namespace tare::analysis {

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// A line of a job's output, trimmed, and without the prefix that a launcher gave it.
struct Line {
  std::string_view text;
  std::string_view printer;  // the rank or host that the prefix named
  bool is_last_unended;      // the file ends within it, so it may be cut short
};

// Knows the prefixes of srun --label, mpirun --tag-output, Hydra's -prepend-rank, horovodrun, torchrun and
// pdsh.
std::vector<Line> lines_of(std::string_view text);
// Each printer's lines stand together, so that tables which were printed at the same time come apart.
std::vector<Line> lines_by_printer(std::string_view text);

// Which way a figure of this unit is good, if the unit tells: times are better low, and rates high.
std::optional<Better> better_for(std::string_view unit);
// Nothing for a unit that is not one of time.
std::optional<double> seconds_in(std::string_view unit);

// Its value is 0 where the text is no number.
ToolFigure printed_figure(std::string name, std::string_view text, std::string unit,
                          std::string heading = "");

// Gives the rows of one printed table identities, by which a second copy of the table is found. A table of a
// few rows gets none, since two runs may print it alike.
void identify_table(std::span<ToolRun> rows);

// The first row that has this field, among the first few and under any usual separator.
std::optional<CsvRecords> header_with(std::string_view text, std::string_view field);
// The rows below a header, each by the header's names. Throws std::runtime_error for a row with too many
// fields.
std::vector<Labels> rows_below(CsvRecords header);

// Throws nlohmann::json::exception, or std::runtime_error for a document that is nested too deeply.
nlohmann::json parse_json(std::string_view text);

}  // namespace tare::analysis
