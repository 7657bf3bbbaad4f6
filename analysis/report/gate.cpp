#include "analysis/report/gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/text.hpp"

namespace tare::analysis {
namespace {

GateCheck check_row(const Analysis& analysis, const Overhead& row, const Gate& gate) {
  const auto where = describe(analysis.grouping.columns, row.group->labels);
  GateCheck result{"overhead", std::string(trim(fmt::format("{} {}", row.arm->name, where)))};
  const double estimate = percent(row.log_time.value);
  const bool tolerable = row.verdict == Verdict::slower && estimate <= analysis.margin_pct;
  if (row.verdict == Verdict::confounded ||
      (std::ranges::count(gate.verdicts, row.verdict) > 0 && !tolerable)) {
    result.failures.push_back(fmt::format("{} is {} ({}) {}", row.arm->name, name_of(row.verdict),
                                          row.has_figure() ? fmt::format("{:+.2f}%", estimate) : "no figure",
                                          where));
  }
  return result;
}

GateCheck check_omissions(const Analysis& analysis) {
  GateCheck result{"excluded", "no run failed, is missing or cannot be read"};
  for (const auto& runs : analysis.missing) result.failures.push_back(runs.reason);
  for (const auto& run : analysis.measurements.excluded) {
    if (!run.is_harmless())
      result.failures.push_back(fmt::format("{} is excluded: {}", run.path, run.reason));
  }
  return result;
}

}  // namespace

void Gate::forbid(std::string_view word) { verdicts.push_back(verdict_named(word)); }

std::vector<GateCheck> check(const Analysis& analysis, const Gate& gate) {
  std::vector<GateCheck> checks;
  for (const auto* row : analysis.all_rows()) checks.push_back(check_row(analysis, *row, gate));
  if (checks.empty()) checks.push_back({"overhead", "arms are compared", {"nothing was compared"}});
  checks.push_back(check_omissions(analysis));
  return checks;
}

std::vector<std::string> Analysis::gate(const Gate& forbidden) const {
  std::vector<std::string> reasons;
  for (const auto& one : check(*this, forbidden))
    std::ranges::copy(one.failures, std::back_inserter(reasons));
  return reasons;
}

}  // namespace tare::analysis
