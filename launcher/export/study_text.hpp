#pragma once

#include "launcher/export/privacy.hpp"

// A study's file as an export holds it. Where anything in it is changed, its comments are dropped.
namespace tare::launcher {

// As it ran, but for what is private.
std::string study_as_run(const Manifest& manifest, const Privacy& privacy);

// For another site: without the keys that describe this one, and with paths that start at the study's folder.
std::string study_to_repeat(const Manifest& manifest, const Privacy& privacy);

// Results of an earlier release know only where their runs worked.
std::filesystem::path folder_of(const Study& study);

}  // namespace tare::launcher
