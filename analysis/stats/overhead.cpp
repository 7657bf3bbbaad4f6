#include "analysis/stats/overhead.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/stats/diagnostics.hpp"

namespace tare::analysis {
namespace {

constexpr std::array<std::string_view, 5> kVerdictNames{"confounded", "equivalent", "slower", "faster",
                                                        "inconclusive"};

void correct(std::vector<Overhead>& rows) {
  std::vector<double> p;
  for (const auto& row : rows) {
    if (row.log_time.uncertainty) p.push_back(row.log_time.uncertainty->p);
  }
  const auto adjusted = holm(p);
  for (auto next = adjusted.begin(); auto& row : rows) {
    if (row.log_time.uncertainty) row.p_holm = *next++;
  }
}

void judge(Overhead& row, double margin_pct, size_t family) {
  const auto& interval = row.log_time.uncertainty;
  const size_t fewest = std::min(row.n, row.n_baseline);
  if (!interval) {
    row.notes.emplace_back(fewest < 2 ? "one run a side gives no interval"
                                      : "runs without any variance give no interval");
    return;
  }
  if (row.verdict == Verdict::confounded) return;
  if (percent(interval->low) > -margin_pct && percent(interval->high) < margin_pct) {
    row.verdict = Verdict::equivalent;
    row.notes.push_back(
        fewest <= 3 ? fmt::format("{} runs cannot rule out even frequent stalls", fewest)
                    : fmt::format("stalls rarer than about 3 in {} runs cannot be ruled out", fewest));
  } else if (row.p_holm < kAlpha) {
    row.verdict = row.log_time.value > 0 ? Verdict::slower : Verdict::faster;
  } else {
    // Bonferroni's level is the strictest that Holm's correction can ask of a row.
    row.repeats_to_settle = replicates_to_settle(row.log_time, fewest, kAlpha / static_cast<double>(family),
                                                 std::log1p(-margin_pct / 100), std::log1p(margin_pct / 100));
    if (interval->p < kAlpha) row.notes.emplace_back("significant before Holm's correction");
    if (!row.repeats_to_settle) row.notes.emplace_back("a thousand times the repeats would not settle it");
  }
}

}  // namespace

std::string name_of(Verdict verdict) { return std::string(kVerdictNames.at(static_cast<size_t>(verdict))); }

Verdict verdict_named(std::string_view name) {
  const auto* found = std::ranges::find(kVerdictNames, name);
  if (found == kVerdictNames.end()) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a verdict. They are {}", name, listed(kVerdictNames)));
  }
  return static_cast<Verdict>(found - kVerdictNames.begin());
}

double percent(double log_ratio) { return 100 * std::expm1(log_ratio); }

std::vector<Overhead> overheads(const Grouping& grouping, Better better, double margin_pct) {
  const auto log_time = [better](const Sample& sample) {
    return better == Better::lower ? std::log(sample.value) : -std::log(sample.value);
  };
  std::vector<Overhead> rows;
  for (const auto& group : grouping.groups) {
    const Arm* baseline = group.find(grouping.baseline);
    for (const auto& arm : group.arms) {
      const auto result =
          baseline != nullptr && &arm != baseline ? contrast(arm, *baseline, log_time) : std::nullopt;
      if (!result) continue;
      auto findings = diagnose(*result, arm, *baseline, grouping.compare, margin_pct);
      const size_t unpaired = result->pairs.empty()
                                  ? 0
                                  : arm.samples.size() + baseline->samples.size() - result->used(arm).size() -
                                        result->used(*baseline).size();
      if (unpaired > 0)
        findings.notes.push_back(
            fmt::format("without {} whose block lacks the other arm", counted(unpaired, "run")));
      rows.push_back({.group = &group,
                      .arm = &arm,
                      .baseline = baseline,
                      .n = result->n,
                      .n_baseline = result->n_baseline,
                      .paired = !result->pairs.empty(),
                      .unpaired_runs = unpaired,
                      .log_time = result->difference,
                      .verdict = findings.confounded ? Verdict::confounded : Verdict::inconclusive,
                      .node_sets = findings.node_sets,
                      .notes = std::move(findings.notes)});
    }
  }
  correct(rows);
  const size_t family = holm_family(rows);
  for (auto& row : rows) judge(row, margin_pct, family);
  return rows;
}

size_t holm_family(const std::vector<Overhead>& rows) {
  return std::ranges::count_if(rows, [](const Overhead& row) { return row.p_holm.has_value(); });
}

}  // namespace tare::analysis
