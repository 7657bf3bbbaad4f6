#pragma once

#include <cstdint>
#include <variant>

#include "analysis/stats/arms.hpp"

// What perfect scaling would make of a figure, as far as that is known. docs/statistics.md has the table.
namespace tare::analysis {

// What would settle an ideal that is not known.
enum class Doubt : uint8_t {
  scaling,     // whether the work grows with the scale
  rate,        // whether a rate is the whole job's
  not_a_speed  // nothing would: the figure is a cost, such as memory
};

// Loss and accuracy say how good a result is, and not how fast it came.
bool has_speed_up(const Measurements& measurements, const Sample* run = nullptr);

struct ScaleStep {
  const Arm* reference;
  const Arm* arm;
  double growth;  // the arm's scale over the reference's
  bool rises;     // on some curve of this work, the figure improves clearly with the scale
};

// The ratio of the arm's figure to the reference's under perfect scaling, where above 1 is better.
std::variant<double, Doubt> ideal_ratio(const ScaleStep& step, const Measurements& measurements,
                                        const Query& query);

}  // namespace tare::analysis
