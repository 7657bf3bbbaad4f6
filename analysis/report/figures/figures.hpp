#pragma once

#include "analysis/report/analysis.hpp"
#include "analysis/report/figures/canvas.hpp"

namespace tare::analysis {

// The data does not make this figure, or would make it too crowded to read.
struct NoFigure : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

std::string overhead_figure(const Analysis& analysis, ImageFormat format);
std::string scaling_figure(const Analysis& analysis, ImageFormat format);
std::string phases_figure(const Analysis& analysis, ImageFormat format);
std::string steps_figure(const Analysis& analysis, ImageFormat format);

}  // namespace tare::analysis
