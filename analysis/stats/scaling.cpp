#include "analysis/stats/scaling.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/stats/diagnostics.hpp"

namespace tare::analysis {
namespace {

using Steps = std::vector<std::pair<double, const Arm*>>;  // by rising scale

// Total ranks grow with the nodes where those vary, and else with the ranks of a node.
std::vector<std::string> columns_without(const Measurements& measurements, const std::string& scale) {
  auto columns = measurements.group_columns;
  std::erase(columns, scale);
  if (scale != "ranks") return columns;
  std::set<std::string> nodes;
  for (const auto& [labels, samples] : measurements.series) nodes.insert(label(labels, "nodes"));
  std::erase(columns, "nodes");
  std::erase(columns, "gpus");
  if (nodes.size() == 1) std::erase(columns, "ranks_per_node");
  return columns;
}

ScalingPoint point_of(double scale, const Arm& arm, double reference_scale, const Arm& reference,
                      Better better) {
  const auto own = values_of(replicates_of(arm.samples, logarithm));
  if (&arm == &reference) return {.scale = scale, .n = own.size(), .efficiency = 1, .is_reference = true};
  const auto base = values_of(replicates_of(reference.samples, logarithm));
  ScalingPoint point{.scale = scale,
                     .n = own.size(),
                     .log_speedup = better == Better::higher ? difference_of_means(own, base)
                                                             : difference_of_means(base, own)};
  const double speedup = std::exp(point.log_speedup.value);
  const double ideal = scale / reference_scale;
  point.efficiency = speedup / ideal;
  if (ideal > 1) point.serial_fraction = (1 / speedup - 1 / ideal) / (1 - 1 / ideal);
  if (auto note = shared_machine_note(arm.samples)) point.notes.push_back(std::move(*note));
  for (const char* item : {"cpu", "gpu"}) {
    if (recorded(arm.samples, item) != recorded(reference.samples, item)) {
      point.notes.emplace_back("measured on other hardware than its reference");
      break;
    }
  }
  return point;
}

void add_curves(std::span<const Group> groups, const Query& query, const std::string& baseline, Better better,
                Scaling& result) {
  std::map<std::string, Steps, decltype(&natural_less)> arms(natural_less);
  for (const auto& group : groups) {
    const double scale = to_number(group.labels.back()).value_or(0);
    if (scale <= 0) {
      throw std::invalid_argument(fmt::format("--scale {} has the value '{}', not a positive number",
                                              result.scale, group.labels.back()));
    }
    for (const auto& arm : group.arms) arms[arm.name].emplace_back(scale, &arm);
  }
  const auto first = std::ssize(result.curves);
  for (const auto& [name, steps] : arms) {
    if (steps.size() < 2 || (query.scale_against_baseline && !arms.contains(baseline))) continue;
    const auto& [reference_scale, reference] =
        (query.scale_against_baseline ? arms.at(baseline) : steps).front();
    ScalingCurve curve{{groups[0].labels.begin(), groups[0].labels.end() - 1}, name, reference_scale};
    for (const auto& [scale, arm] : steps)
      curve.points.push_back(point_of(scale, *arm, reference_scale, *reference, better));
    result.curves.insert(name == baseline ? result.curves.begin() + first : result.curves.end(),
                         std::move(curve));
  }
}

}  // namespace

Scaling scaling(const Measurements& measurements, const Query& query, const std::string& baseline) {
  Scaling result{.scale = query.scale.value_or("ranks")};
  const auto has_scale = [&](const auto& series) { return series.first.contains(result.scale); };
  const bool compares_scales = !query.scale && (query.compare == "ranks" || query.compare == "nodes");
  if (compares_scales || (!query.scale && !std::ranges::all_of(measurements.series, has_scale)))
    return result;
  result.columns = columns_without(measurements, result.scale);
  auto columns = result.columns;
  columns.push_back(result.scale);
  const auto groups = group_runs(measurements, columns, query.compare, baseline).groups;
  for (auto begin = groups.begin(); begin != groups.end();) {
    const auto end = std::find_if(begin, groups.end(), [&](const Group& group) {
      return !std::equal(group.labels.begin(), group.labels.end() - 1, begin->labels.begin());
    });
    add_curves({begin, end}, query, baseline, measurements.better, result);
    begin = end;
  }
  return result;
}

}  // namespace tare::analysis
