#include <algorithm>

#include <fmt/ranges.h>

#include "analysis/common/text.hpp"
#include "analysis/report/tables/tables.hpp"

// The result in a few sentences.
namespace tare::analysis {
namespace {

// A verdict, and whether failed runs are the reason for it.
using Outcome = std::pair<Verdict, bool>;

std::string verdict_clause(const Analysis& analysis, Outcome outcome, const std::vector<double>& estimates) {
  const auto [verdict, by_failures] = outcome;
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
    case Verdict::confounded:
      return by_failures ? "not comparable, because runs failed,"
                         : "not comparable, because the runs differed in more than was meant,";
    case Verdict::inconclusive: break;
  }
  return "not shown to be either equivalent or different";
}

void add_history(const Analysis& analysis, Sentences& sentences) {
  if (analysis.history.lines.empty()) return;
  std::set<std::string> dates;
  for (const auto& line : analysis.history.lines) {
    for (const auto& change : line.changes) dates.insert(line.points[change.first].study->date);
  }
  sentences.push_back(fmt::format(
      "Over the {} studies, {}.", analysis.measurements.studies.size(),
      dates.empty() ? "no step was found"
                    : "figures moved to another level on " + in_words({dates.begin(), dates.end()})));
}

std::string failures_in_words(const std::vector<Omission>& excluded) {
  std::map<std::string, size_t> failed;
  for (const auto& run : excluded) {
    if (run.cause == Omission::Cause::failed) ++failed[run.arm];
  }
  std::vector<std::string> parts;
  parts.reserve(failed.size());
  for (const auto& [arm, count] : failed)
    parts.push_back(counted(count, "run") + (arm.empty() ? "" : " of " + arm));
  return parts.empty() ? "" : in_words(parts) + " failed or timed out.";
}

}  // namespace

void add_omissions(const Analysis& analysis, Sentences& sentences) {
  using Cause = Omission::Cause;
  const auto& excluded = analysis.measurements.excluded;
  if (excluded.empty()) sentences.emplace_back("No run was excluded as failed or unreadable.");
  if (auto failures = failures_in_words(excluded); !failures.empty())
    sentences.push_back(std::move(failures));
  for (const auto& [cause, noun, fate] :
       {std::tuple{Cause::stopped, "run", "stopped from outside, as by a cancellation or a preemption"},
        {Cause::superseded, "sound run", "replaced when an incomplete block was run again"},
        {Cause::other, "file", "left out as unreadable, unfinished or repeated"}}) {
    if (const size_t count = std::ranges::count(excluded, cause, &Omission::cause); count > 0)
      sentences.push_back(fmt::format("{} {} {}.", counted(count, noun), count == 1 ? "was" : "were", fate));
  }
  std::ranges::copy(analysis.measurements.remarks, std::back_inserter(sentences));
  if (!analysis.missing.empty())
    sentences.emplace_back("Some runs that were planned or are needed have no result.");
  if (std::ranges::any_of(analysis.overhead, [](const Overhead& row) { return row.unpaired_runs > 0; })) {
    sentences.emplace_back("Paired comparisons leave out the runs of incomplete blocks.");
  }
}

Table answer(const Analysis& analysis) {
  std::map<std::string, std::map<Outcome, std::vector<double>>> arms;
  for (const auto* row : analysis.all_rows())
    arms[row->arm->name][{row->verdict, row->confounded_by_failures}].push_back(percent(row->log_time.value));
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
  add_history(analysis, sentences);
  if (arms.empty()) sentences.emplace_back("These runs hold no two arms to compare.");
  add_omissions(analysis, sentences);
  return {.name = "answer", .title = "Answer", .caption = fmt::to_string(fmt::join(sentences, " "))};
}

}  // namespace tare::analysis
