#pragma once

#include "analysis/stats/arms.hpp"

namespace tare::analysis {

struct ScalingPoint {
  double scale;
  size_t n;
  Estimate log_speedup;
  double efficiency;
  std::optional<double> serial_fraction;  // Karp and Flatt's
  bool is_reference;
  std::vector<std::string> notes;
};

struct ScalingCurve {
  std::vector<std::string> labels;
  std::string arm;
  double reference_scale;
  std::vector<ScalingPoint> points;
};

struct Scaling {
  std::string scale;
  std::vector<std::string> columns;
  std::vector<ScalingCurve> curves;
};

// Against each arm's own smallest scale, or the baseline's. Arms with a single scale have no curve.
Scaling scaling(const Measurements& measurements, const Query& query, const std::string& baseline);

}  // namespace tare::analysis
