#pragma once

#include "launcher/status/status.hpp"

// A study's status in Prometheus's text format.
namespace tare::launcher {

std::string status_metrics(const Status& status);
// Refuses a place where metrics could not be written, or would replace something else. Empty asks for none.
void check_metrics_file(const std::filesystem::path& file);

}  // namespace tare::launcher
