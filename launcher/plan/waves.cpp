#include "launcher/plan/waves.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/stats/inference.hpp"

namespace tare::launcher {

SecondWave plan_second_wave(const Study& study, std::span<const FirstWave> cells, double node_hours_left) {
  std::vector<double> needed;
  const auto further = [&](double blocks) {
    return std::min<double>(blocks, study.max_repeats) - study.repeats;
  };
  double cost = 0;
  for (const auto& cell : cells) {
    double& most = needed.emplace_back(study.repeats);
    for (const auto& contrast : cell.contrasts)
      most = std::max(most, analysis::values_needed(contrast, std::log1p(study.precision / 100)));
    cost += further(most) * cell.node_hours_a_block;
  }
  const double share = cost > std::max(node_hours_left, 0.0) ? std::max(node_hours_left, 0.0) / cost : 1;
  SecondWave wave;
  for (const double blocks : needed) {
    wave.blocks.push_back(study.repeats + static_cast<int>(share * further(blocks)));
    if (wave.blocks.back() < blocks) ++wave.cut_short;
  }
  return wave;
}

}  // namespace tare::launcher
