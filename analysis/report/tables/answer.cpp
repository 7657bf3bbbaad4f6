#include <algorithm>

#include <fmt/ranges.h>

#include "analysis/common/text.hpp"
#include "analysis/report/tables/tables.hpp"

namespace tare::analysis {
namespace {

std::string verdict_clause(const Analysis& analysis, Verdict verdict, const std::vector<double>& estimates) {
  const auto [least, most] = std::ranges::minmax(estimates);
  const auto range = span_of(fmt::format("{:+.1f}%", least), fmt::format("{:+.1f}%", most));
  switch (verdict) {
    case Verdict::equivalent: return fmt::format("equivalent within {}%", analysis.margin_pct);
    case Verdict::slower:
    case Verdict::faster:
      if (measures_speed(analysis.measurements))
        return fmt::format("{} ({} in time)", name_of(verdict), range);
      return fmt::format("{} in {} (an overhead of {})", verdict == Verdict::slower ? "worse" : "better",
                         analysis.measurements.value_name, range);
    case Verdict::confounded: return "not comparable, as the runs differed in more than was meant,";
    case Verdict::inconclusive: break;
  }
  return "not shown to be either equivalent or different";
}

}  // namespace

void add_omissions(const Analysis& analysis, Sentences& sentences) {
  const size_t excluded = analysis.measurements.excluded.size();
  sentences.push_back(excluded == 0 ? "No run was excluded as failed or unreadable."
                                    : fmt::format("Excluded as failed, unreadable or superseded: {}.",
                                                  counted(excluded, "run")));
  std::ranges::copy(analysis.measurements.remarks, std::back_inserter(sentences));
  if (!analysis.missing.empty())
    sentences.emplace_back("Some runs that were planned or are needed have no result.");
  if (std::ranges::any_of(analysis.overhead, [](const Overhead& row) { return row.unpaired_runs > 0; })) {
    sentences.emplace_back("Paired comparisons leave out the runs of incomplete blocks.");
  }
}

Table answer(const Analysis& analysis) {
  std::map<std::string, std::map<Verdict, std::vector<double>>> arms;
  for (const auto& row : analysis.overhead)
    arms[row.arm->name][row.verdict].push_back(percent(row.log_time.value));
  Sentences sentences;
  for (const auto& [arm, verdicts] : arms) {
    size_t total = 0;
    for (const auto& [verdict, estimates] : verdicts) total += estimates.size();
    std::vector<std::string> clauses;
    for (const auto& [verdict, estimates] : verdicts) {
      clauses.push_back(fmt::format("{} in {} of {}", verdict_clause(analysis, verdict, estimates),
                                    estimates.size(),
                                    clauses.empty() ? counted(total, "configuration") : "them"));
    }
    sentences.push_back(
        fmt::format("Against {0}{1}, {0}{2} is {3}.",
                    analysis.grouping.compare == kRuntime ? "" : analysis.grouping.compare + '=',
                    analysis.grouping.baseline, arm, fmt::join(clauses, "; ")));
  }
  if (arms.empty()) sentences.emplace_back("These runs hold no two arms to compare.");
  add_omissions(analysis, sentences);
  return {.name = "answer", .title = "Answer", .caption = fmt::to_string(fmt::join(sentences, " "))};
}

}  // namespace tare::analysis
