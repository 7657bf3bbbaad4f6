#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/report/tables/tables.hpp"

// The tables that hold one arm against another.
namespace tare::analysis {
namespace {

using Role = Column::Role;

Cell flag_cell(bool flag) { return {flag, flag ? "yes" : "no"}; }
Cell notes_cell(const std::vector<std::string>& notes) { return {notes, listed(notes)}; }

std::string tests_used(const std::vector<Overhead>& rows) {
  const auto paired = std::ranges::count_if(rows, &Overhead::paired);
  if (paired == 0) return "Welch's t";
  return paired == std::ssize(rows) ? "the paired t over blocks"
                                    : "the paired t over blocks or, where noted, Welch's t";
}

Table verdict_table(const Analysis& analysis, const Grouping& grouping, const std::vector<Overhead>& rows) {
  const bool uneven = std::ranges::any_of(rows, [](const Overhead& row) { return row.n != row.n_baseline; });
  const bool some_paired = std::ranges::any_of(rows, &Overhead::paired);
  Table table{
      .caption = fmt::format("{}, from geometric means, with 95% intervals "
                             "by {}. Holm's correction covers {}; equivalent means within {}% either way.",
                             capitalized(meaning_of_overhead(analysis.measurements, grouping.baseline)),
                             tests_used(rows), counted(holm_family(rows), "test"), analysis.margin_pct),
      .columns = columns_for(grouping.columns, grouping.compare,
                             {{"baseline", "baseline", Role::data},
                              {"n", "n"},
                              {"n_baseline", "n base", uneven ? Role::number : Role::data},
                              {"paired", "paired", Role::data},
                              {"overhead_pct", "overhead %"},
                              {"low_pct", "low"},
                              {"high_pct", "high"},
                              {"p", "p", Role::data},
                              {"p_holm", "Holm p"},
                              {"verdict", "verdict", Role::word},
                              {"repeats_to_settle", "n to settle"},
                              {"node_sets", "node sets"},
                              {"notes", "notes", Role::data}}),
      .headline = "overhead_pct"};
  for (const auto& row : rows) {
    const auto& uncertainty = row.log_time.uncertainty;
    auto notes = row.notes;
    if (some_paired && !row.paired) notes.emplace_back("fewer than two complete blocks, so Welch's t");
    auto in_words = notes;
    if (row.repeats_to_settle)
      in_words.push_back(fmt::format("about {} repeats would settle it", *row.repeats_to_settle));
    table.rows.push_back(row_for(
        row.group->labels, row.arm->name,
        {{text_cell(grouping.baseline), count_cell(row.n), count_cell(row.n_baseline), flag_cell(row.paired)},
         interval_cells(row.log_time, percent),
         {p_cell(uncertainty ? std::optional(uncertainty->p) : std::nullopt), p_cell(row.p_holm),
          text_cell(name_of(row.verdict)), count_cell(row.repeats_to_settle), count_cell(row.node_sets),
          notes_cell(in_words)}}));
    table.rows.back().notes = notes;
  }
  return table;
}

std::optional<double> startup_of(const Sample& run) {
  return run.details != nullptr ? run.details->startup_s : std::nullopt;
}

}  // namespace

Table overhead_table(const Analysis& analysis) {
  auto table = verdict_table(analysis, analysis.grouping, analysis.overhead);
  table.name = "overhead";
  table.title = "Overhead";
  return table;
}

Table data_table(const Analysis& analysis) {
  auto columns = analysis.grouping.columns;
  if (std::erase(columns, "data") > 0) columns.push_back(analysis.grouping.compare);
  const auto grouping = group_runs(analysis.measurements, columns, "data", "synthetic");
  auto table = verdict_table(analysis, grouping,
                             overheads(grouping, analysis.measurements.better, analysis.margin_pct));
  table.name = "data";
  table.title = "Real against synthetic data";
  table.columns[grouping.columns.size()].key = "data";
  return table;
}

Table startup_table(const Analysis& analysis) {
  const auto& grouping = analysis.grouping;
  Table table{
      .name = "startup",
      .title = "Start-up",
      .caption = fmt::format(
          "Seconds from the launch to the first step, and how many more than under {}, with 95% intervals.",
          grouping.baseline),
      .columns = columns_for(grouping.columns, grouping.compare,
                             {{"n", "n"},
                              {"baseline_s", grouping.baseline + " s"},
                              {"extra_s", "extra s"},
                              {"low_s", "low"},
                              {"high_s", "high"}}),
      .headline = "extra_s"};
  for (const auto& row : analysis.overhead) {
    const Arm& baseline = *row.baseline;
    const auto extra = contrast(*row.arm, baseline, startup_of);
    if (!extra) continue;
    const double reference = mean(values_of(replicates_of(extra->used(baseline), startup_of)));
    table.rows.push_back(
        row_for(row.group->labels, row.arm->name,
                {{count_cell(extra->n), number_cell(reference, 2)},
                 interval_cells(extra->difference, [](double seconds) { return seconds; })}));
  }
  return table;
}

Table scaling_table(const Analysis& analysis) {
  const auto& scaling = analysis.scaling;
  const auto& compare = analysis.grouping.compare;
  Table table{.name = "scaling",
              .title = "Scaling",
              .caption = fmt::format(
                  "Speed-up over {} at its fewest {}, from geometric means, with Welch's 95% intervals. "
                  "The serial fraction is Karp and Flatt's.",
                  analysis.query.scale_against_baseline ? analysis.grouping.baseline : "the same " + compare,
                  scaling.scale),
              .columns = columns_for(scaling.columns, compare,
                                     {{"scale", scaling.scale, Role::label},
                                      {"n", "n"},
                                      {"speedup", "speed-up"},
                                      {"low", "low"},
                                      {"high", "high"},
                                      {"efficiency", "efficiency"},
                                      {"serial_fraction", "serial fraction"},
                                      {"notes", "notes", Role::data}}),
              .headline = "speedup"};
  for (const auto& curve : scaling.curves) {
    for (const auto& point : curve.points) {
      const bool whole = point.scale == std::floor(point.scale) && point.scale < 1e15;
      const auto scale = whole ? count_cell(static_cast<size_t>(point.scale))
                               : Cell{point.scale, fmt::to_string(point.scale)};
      // The reference is 1 by definition.
      const auto speedup = point.is_reference ? std::vector<Cell>{{1.0, "1"}, {1.0, ""}, {1.0, ""}}
                                              : interval_cells(point.log_speedup,
                                                               [](double value) { return std::exp(value); });
      table.rows.push_back(row_for(curve.labels, curve.arm,
                                   {{scale, count_cell(point.n)},
                                    speedup,
                                    {number_cell(point.efficiency, 2), number_cell(point.serial_fraction, 3),
                                     notes_cell(point.notes)}}));
      table.rows.back().notes = point.notes;
    }
  }
  return table;
}

}  // namespace tare::analysis
