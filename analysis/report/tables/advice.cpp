#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "analysis/common/text.hpp"
#include "analysis/report/tables/tables.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/stats/causes.hpp"

// Which runtime to use, and why one is slower, in words.
namespace tare::analysis {
namespace {

using Role = Column::Role;

// The probes that were slower under the row's arm at the row's scale, and do the like of this phase if one is
// named.
std::vector<std::string> slower_probes(const Analysis& analysis, const Overhead& row,
                                       const std::string& phase) {
  const auto& columns = analysis.grouping.columns;
  std::vector<std::string> found;
  for (const auto& probe_row : analysis.probes) {
    const auto& probe = probe_of(*probe_row.group);
    bool applies = probe_row.arm->name == row.arm->name && probe_row.verdict == Verdict::slower &&
                   (phase.empty() || probe.phases.find(phase) != std::string_view::npos);
    for (size_t index = 0; const auto& column : analysis.probe_grouping.columns) {
      const auto shared = std::ranges::find(columns, column);
      applies &= shared == columns.end() ||
                 row.group->labels[shared - columns.begin()] == probe_row.group->labels[index];
      ++index;
    }
    if (applies) found.push_back(fmt::format("{} {:.2f}x", probe.title, std::exp(probe_row.log_time.value)));
  }
  return found;
}

// What the ranks saw under the arm, and not under the baseline.
std::vector<std::string> observations(const Arm& arm, const Arm& baseline) {
  std::vector<std::string> found;
  const auto differs = [&](const char* item) {
    return !recorded(arm.samples, item).empty() &&
           recorded(arm.samples, item) != recorded(baseline.samples, item);
  };
  if (differs("traced") && recorded(arm.samples, "traced").contains("yes"))
    found.emplace_back("system calls are traced");
  for (const auto& [item, title] : {std::pair{"root_file_system", "the root is mounted as"},
                                    {"transport", "MPI's transport is"},
                                    {"gpu_transport", "NCCL's transport is"}}) {
    if (differs(item)) found.push_back(fmt::format("{} {}", title, listed(recorded(arm.samples, item))));
  }
  return found;
}

// The estimate, its low end and its high end, rounded as in the table.
std::vector<Cell> percents_of(const Overhead& row) { return interval_cells(row.log_time, percent); }

std::string explanation(const Analysis& analysis, const Overhead& row) {
  if (!measures_speed(analysis.measurements)) {
    return fmt::format("{} is worse in {} by {}%.", row.arm->name, analysis.measurements.value_name,
                       percents_of(row)[0].text);
  }
  const auto shares = split_over_phases(row);
  const auto blamed = blamed_phase(shares);
  auto text = fmt::format("{} is slower by {}%", row.arm->name, percents_of(row)[0].text);
  if (blamed) {
    text += fmt::format(", mostly in the {} phase ({:.1f} points)", blamed->phase, blamed->extra_pct.value);
  } else {
    text += shares.empty() ? ", for no cause that these runs show"
                           : ", and no one phase is shown to be the cause";
  }
  if (const auto probes = slower_probes(analysis, row, blamed ? blamed->phase : ""); !probes.empty()) {
    text += fmt::format(
        "; {} {}", blamed ? "the probes of such work take longer too:" : "the probes that take longer are",
        fmt::join(probes, ", "));
  }
  if (const auto seen = observations(*row.arm, *row.baseline); !seen.empty())
    text += fmt::format("; its logs show that {}", fmt::join(seen, " and "));
  return text + '.';
}

std::string recommendation(const Analysis& analysis, std::vector<const Overhead*> rows) {
  std::erase_if(rows, [](const Overhead* row) {
    return row->verdict == Verdict::confounded || row->arm->name == runlog::kNativeDefault;
  });
  if (rows.empty()) return "no runtime can be compared fairly.";
  const auto most = [](const Overhead* row) {
    return row->log_time.uncertainty ? percent(row->log_time.uncertainty->high) : INFINITY;
  };
  std::vector<std::string> harmless;
  for (const auto* row : rows) {
    if (row->verdict == Verdict::faster && percent(row->log_time.value) < -50)
      return fmt::format("check that {} does the same work: a runtime seldom gains so much.", row->arm->name);
    if (most(row) < analysis.margin_pct) harmless.push_back(row->arm->name);
  }
  const auto& baseline = analysis.grouping.baseline;
  if (!harmless.empty()) {
    return fmt::format("use {}, which costs less than {}% against {}.", fmt::join(harmless, " or "),
                       analysis.margin_pct, baseline);
  }
  const auto is_slower = [](const Overhead* row) { return row->verdict == Verdict::slower; };
  if (std::ranges::all_of(rows, is_slower)) return fmt::format("stay with {} if you can.", baseline);
  const auto* safest = std::ranges::min(rows, {}, most);
  constexpr double kWidestToAdviseOn = 10;  // points
  if (safest->verdict == Verdict::inconclusive &&
      most(safest) - percent(safest->log_time.value) > std::max(kWidestToAdviseOn, analysis.margin_pct))
    return "these runs are too few or too noisy to advise on. Add repeats, or make the runs longer.";
  return fmt::format(
      "no runtime is shown to cost less than {}% against {}; the safest is {}, whose interval ends at {}%.",
      analysis.margin_pct, baseline, safest->arm->name, percents_of(*safest)[2].text);
}

}  // namespace

Table advice_table(const Analysis& analysis) {
  const auto& grouping = analysis.grouping;
  Table table{.name = "advice",
              .title = "Advice",
              .caption = "What the figures support, for the steady work. Start-up comes on top.",
              .columns = {{"configuration", "configuration", Role::word}, {"advice", "advice", Role::prose}}};
  if (grouping.compare != kRuntime) return table;
  for (auto row = analysis.overhead.begin(); row != analysis.overhead.end();) {
    std::vector<const Overhead*> rows;
    for (const Group* group = row->group; row != analysis.overhead.end() && row->group == group; ++row)
      rows.push_back(&*row);
    const auto where = text_cell(describe(grouping.columns, rows[0]->group->labels));
    table.rows.push_back({{where, text_cell(capitalized(recommendation(analysis, rows)))}});
    for (const auto* one : rows) {
      if (one->verdict == Verdict::slower)
        table.rows.push_back({{where, text_cell(explanation(analysis, *one))}});
    }
  }
  return table;
}

}  // namespace tare::analysis
