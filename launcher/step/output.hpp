#pragma once

#include "launcher/study/study.hpp"

// What a run printed. It is read from its file in pieces, so memory does not grow with it.
namespace tare::launcher {

// A run that prints more is stopped.
inline constexpr size_t kMostOutput = size_t{256} << 20;

// Its start, where a runtime says what it disliked before it prints its help, and its end.
std::string excerpt_of(const std::filesystem::path& output);

// Throws std::runtime_error if the output has no such number, or only a part of one.
double read_metric(const MetricSpec& metric, const std::filesystem::path& output);

}  // namespace tare::launcher
