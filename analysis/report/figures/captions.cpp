#include "analysis/report/figures/captions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace tare::analysis {

void check_count(size_t count, size_t most, std::string_view what) {
  if (count == 0) throw std::invalid_argument(fmt::format("these runs have no {} to draw", what));
  if (count > most)
    throw std::invalid_argument(
        fmt::format("{} {} are more than the {} that fit a page: choose with --where", count, what, most));
}

std::string Titles::of(const std::vector<std::string>& labels, const std::string& arm) const {
  std::vector<std::string> words;
  for (size_t index = 0; index < labels.size(); ++index) {
    const auto& value = labels[index];
    if (!varies_[index] || value.empty()) continue;
    words.push_back(std::isdigit(value[0]) != 0 ? fmt::format("{}={}", columns_[index], value) : value);
  }
  if (!arm.empty()) words.push_back(arm);
  return fmt::to_string(fmt::join(words, " "));
}

Interval interval_of(const Estimate& estimate, double (*show)(double)) {
  Interval interval{show(estimate.value)};
  if (estimate.uncertainty)
    interval.ends = {show(estimate.uncertainty->low), show(estimate.uncertainty->high)};
  return interval;
}

double exponential(double value) { return std::exp(value); }

std::vector<std::string> arm_names(const Grouping& grouping) {
  std::vector<std::string> names;
  for (const auto& group : grouping.groups) {
    for (const auto& arm : group.arms) {
      if (std::ranges::count(names, arm.name) == 0)
        names.insert(arm.name == grouping.baseline ? names.begin() : names.end(), arm.name);
    }
  }
  return names;
}

}  // namespace tare::analysis
