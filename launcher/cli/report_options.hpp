#pragma once

#include <CLI/CLI.hpp>

#include "launcher/cli/commands.hpp"

namespace tare::launcher {

// Takes A,B as well as the option given twice, and never the path that follows it.
CLI::Option* add_list(CLI::App& command, const char* name,
                      const std::function<void(const std::vector<std::string>&)>& take,
                      const std::string& help);

void declare_report_options(CLI::App& command, ReportOptions& options);

}  // namespace tare::launcher
