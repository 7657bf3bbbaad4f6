#pragma once

#include "analysis/report/analysis.hpp"
#include "analysis/report/figures/canvas.hpp"

namespace tare::analysis {

// These throw std::invalid_argument if the data does not make the figure, or would crowd it past reading.
std::string overhead_figure(const Analysis& analysis, ImageFormat format);
std::string scaling_figure(const Analysis& analysis, ImageFormat format);
std::string efficiency_figure(const Analysis& analysis, ImageFormat format);
// Overhead against the scale or the message size.
std::string overhead_curve_figure(const Analysis& analysis, ImageFormat format);
// The arms' own time or rate: against the scale or the message size if there is one, and else a row each.
std::string throughput_figure(const Analysis& analysis, ImageFormat format);
std::string runs_figure(const Analysis& analysis, ImageFormat format);
std::string phases_figure(const Analysis& analysis, ImageFormat format);
std::string history_figure(const Analysis& analysis, ImageFormat format);
std::string steps_figure(const Analysis& analysis, ImageFormat format);

}  // namespace tare::analysis
