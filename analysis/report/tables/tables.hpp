#pragma once

#include "analysis/report/analysis.hpp"
#include "analysis/report/table.hpp"

// The tables and paragraphs of a report, and what they share.
namespace tare::analysis {

Table overhead_table(const Analysis& analysis);
Table startup_table(const Analysis& analysis);
Table scaling_table(const Analysis& analysis);
Table data_table(const Analysis& analysis);

Table probes_table(const Analysis& analysis);
Table causes_table(const Analysis& analysis);
Table advice_table(const Analysis& analysis);

Table throughput_table(const Analysis& analysis);
Table ranking_table(const Analysis& analysis);
Table resources_table(const Analysis& analysis);
Table phases_table(const Analysis& analysis);
Table stalls_table(const Analysis& analysis);

Table history_table(const Analysis& analysis);
Table changes_table(const Analysis& analysis);

Table provenance_table(const Analysis& analysis);
Table excluded_table(const Analysis& analysis);
Table missing_table(const Analysis& analysis);
Table remarks_table(const Analysis& analysis);

// Paragraphs.
Table answer(const Analysis& analysis);
Table methods(const Analysis& analysis);
using Sentences = std::vector<std::string>;
// What both must say of the runs that they leave out.
void add_omissions(const Analysis& analysis, Sentences& sentences);
// "a", "a and b", or "a, b and c".
std::string in_words(std::vector<std::string> items);
// "6", or "3 to 6".
inline std::string span_of(const std::string& least, const std::string& most) {
  return least == most ? least : least + " to " + most;
}

// What the arms are: container runtimes, MPI libraries, programs, or the values of another column.
struct Subject {
  std::string noun;
  bool are_runtimes = false;
};
Subject subject_of(const Analysis& analysis);

// Whether the figure's name or unit says that it is a time or a rate.
bool measures_speed(const Measurements& measurements);
// "extra time for the same work against native", or "how much worse loss is than under native".
std::string meaning_of_overhead(const Measurements& measurements, const std::string& baseline);
// Such as "the figure 'loss'".
std::string figure_in_words(const Measurements& measurements);

// For the tables above: the group's columns and the arm's, then `figures`; and a row to match.
std::vector<Column> columns_for(const std::vector<std::string>& group, const std::string& compare,
                                std::vector<Column> figures);
Row row_for(const std::vector<std::string>& labels, const std::string& arm,
            const std::vector<std::vector<Cell>>& parts);

// For a column of counts that people need to see only if one of them is above zero.
inline Column::Role shown_if(bool any) { return any ? Column::Role::number : Column::Role::data; }
Cell notes_cell(const std::vector<std::string>& notes);

// The estimate and its interval on the scale that `show` maps them to, rounded to two digits of the
// interval's half-width. Without an interval the estimate keeps `digits`.
std::vector<Cell> interval_cells(const Estimate& estimate, double (*show)(double), int digits = 3);

}  // namespace tare::analysis
