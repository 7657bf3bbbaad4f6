#pragma once

#include <optional>

#include "launcher/results/folder.hpp"

// How a study may change once it has begun.
namespace tare::launcher {

// The first change that does more than add repeats or values: its key, and what became of it.
std::optional<std::pair<std::string, std::string>> breaking_change(const Manifest& old, const Manifest& next);

// What `next` adds, as a sentence for the report. Empty if nothing.
std::string describe_extension(const Study& old, const Study& next);

bool has_logs(const std::filesystem::path& folder);
// The study without the values and repeats that have no log yet, which may still be withdrawn.
Manifest as_far_as_run(const Folder& folder, Manifest manifest);

}  // namespace tare::launcher
