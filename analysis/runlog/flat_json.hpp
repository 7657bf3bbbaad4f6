#pragma once

#include "analysis/runlog/run_log.hpp"

// Reads the simplest JSON objects without a general parser, which would take most of a large report's time.
// Both give nothing for a text with spaces between its parts, escapes or nesting, which needs that parser.
namespace tare::runlog {

std::optional<Figures> flat_figures(std::string_view text);
std::optional<Labels> flat_labels(std::string_view text);

}  // namespace tare::runlog
