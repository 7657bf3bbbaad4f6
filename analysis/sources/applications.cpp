#include "analysis/sources/applications.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "analysis/common/text.hpp"

namespace tare::analysis {

std::vector<runlog::Summary> rows_of(runlog::Summary summary, const Query& query) {
  std::vector<runlog::Row> rows;
  const auto chosen = std::ranges::find_if(summary.metrics, [&](const runlog::Metric& metric) {
    return !query.value || same_column(metric.name, *query.value);
  });
  if (chosen != summary.metrics.end()) rows = std::move(chosen->rows);
  if (chosen != summary.metrics.end() && summary.factors.contains(kApplication) && !query.value) {
    summary.factors[kMeasured] =
        fmt::format("{} ({}{} is better)", chosen->name, chosen->unit.empty() ? "" : chosen->unit + ", ",
                    chosen->higher_is_better ? "higher" : "lower");
  }
  for (auto& metric : summary.metrics) metric.rows = {};
  std::vector<runlog::Summary> summaries;
  for (const auto& [labels, value] : rows) {
    auto& row = summaries.emplace_back(summary);
    row.factors.insert(labels.begin(), labels.end());
    row.figures[chosen->name] = value;
  }
  if (summaries.empty()) summaries.push_back(std::move(summary));
  return summaries;
}

bool follows_application(const std::string& column, const std::set<Labels>& all) {
  std::map<std::string, std::string> commands;
  return column == "command" && std::ranges::all_of(all, [&](const Labels& labels) {
           const auto& command = label(labels, column);
           return labels.contains(kApplication) &&
                  commands.try_emplace(labels.at(kApplication), command).first->second == command;
         });
}

}  // namespace tare::analysis
