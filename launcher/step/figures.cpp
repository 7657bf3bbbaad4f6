#include "launcher/step/figures.hpp"

#include <fmt/ranges.h>

#include "launcher/step/output.hpp"
#include "launcher/step/printout.hpp"

namespace tare::launcher {

void add_metrics(const Run& run, runlog::Summary& summary) {
  const Study& study = run.manifest.study;
  for (const auto& metric : run.cell.builtin.empty() ? study.metrics : std::vector<MetricSpec>{}) {
    if (!metric.pattern.empty()) summary.figures[metric.name] = read_metric(metric, outputs_of(run));
    if (!summary.figure(metric.name)) {
      throw std::runtime_error(metric.name == "time_to_accuracy_s"
                                   ? "it never reached its target accuracy"
                                   : "it handed over no steps that give " + metric.name);
    }
    summary.metrics.push_back({metric.name, metric.unit, metric.better == "higher", metric.ranks});
  }
  if (summary.metrics.empty() && run.cell.is_observed(study))
    summary.metrics.push_back({runlog::kWallTime, "", false});
  const auto name = summary.headline().name;
  if (const double value = summary.figure(name).value_or(0); !(value > 0))
    throw std::runtime_error(
        fmt::format("its {} is {}. Runs are compared by ratios, so it must be above zero", name, value));
}

void add_factors(const Run& run, runlog::Labels& factors) {
  const Study& study = run.manifest.study;
  factors.erase("threads");  // a factor only where the study names it
  factors["nodes"] = std::to_string(run.cell.shape.nodes);
  factors.erase("ranks_per_node");  // which follows from `gpus`, where the study counts those
  for (const auto* values : {&run.cell.workload, &run.cell.scale}) {
    for (const auto& [key, value] : *values) factors[key] = value;
  }
  if (!run.cell.builtin.empty()) {
    factors["workload"] = run.cell.builtin;
  } else if (!study.command.empty()) {
    factors["command"] = fmt::to_string(fmt::join(study.command, " "));
  }
}

}  // namespace tare::launcher
