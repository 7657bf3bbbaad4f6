#pragma once

#include "launcher/study/study.hpp"

// What a run printed. It is read from its file in pieces, so memory does not grow with it.
namespace tare::launcher {

// Its start, where a runtime says what it disliked before it prints its help, and its end.
std::string excerpt_of(const std::filesystem::path& output);

// The worst of the outputs that have it. Throws std::runtime_error if none has, or one has only a part of a
// number.
double read_metric(const MetricSpec& metric, const std::vector<std::filesystem::path>& outputs);

// The commands and libraries that it says were not found, or "none". A script may go on without them, and end
// well.
std::string not_found_in(const std::filesystem::path& output);

}  // namespace tare::launcher
