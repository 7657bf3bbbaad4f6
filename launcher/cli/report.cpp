#include <algorithm>
#include <fstream>
#include <iostream>

#include <fmt/ranges.h>

#include "analysis/common/files.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/export/artifact.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

void check_output(const ReportOptions& options) {
  const auto& output = options.output;
  if (output.empty()) return;
  if (fs::is_directory(output) || !fs::is_directory(fs::absolute(output).parent_path())) {
    throw std::invalid_argument(fmt::format("-o {} is not a file in an existing folder", output.string()));
  }
  std::error_code absent;
  const bool is_input = std::ranges::any_of(
      options.paths, [&](const fs::path& path) { return fs::equivalent(path, output, absent); });
  if (is_input || output.extension() == ".h5") {
    throw std::invalid_argument(fmt::format("-o {} would overwrite measurements", output.string()));
  }
}

void deliver(const std::string& report, const fs::path& output) {
  // A link or a device is written through, not replaced.
  if (const auto status = fs::symlink_status(output);
      !output.empty() && (!fs::exists(status) || fs::is_regular_file(status))) {
    publish_text(output, report);
    return;
  }
  std::ofstream file;
  if (!output.empty()) file.open(output);
  if (!((output.empty() ? std::cout : file) << report << std::flush))
    throw std::runtime_error("cannot write the report");
}

}  // namespace

int report_command(ReportOptions options) {
  check_output(options);
  if (options.presentation.format.empty()) options.presentation.format = analysis::format_of(options.output);
  const Sources sources(options.paths);
  const analysis::Analysis analysis(sources.load(options.query), options.query);
  const auto& measurements = analysis.measurements;
  const bool has_runs = !measurements.series.empty() || !measurements.probes.empty();
  if (!has_runs && measurements.excluded.empty() && analysis.missing.empty()) {
    throw std::invalid_argument("these paths hold no runs. For tables in a folder, give --value");
  }
  deliver(analysis::write_report(analysis, options.presentation), options.output);

  // Said here too, since the chosen table or format may not show it.
  if (!measurements.excluded.empty() || !analysis.missing.empty()) {
    std::cerr << "Note: some runs are excluded or missing; see --table excluded,missing.\n";
  }
  if (!has_runs) throw std::runtime_error("there is no sound run to report");
  const auto reasons = options.fail_on.empty() ? std::vector<std::string>{} : analysis.gate(options.fail_on);
  for (const auto& reason : reasons) std::cerr << fmt::format("--fail-on: {}\n", reason);
  return reasons.empty() ? 0 : 1;
}

}  // namespace tare::launcher
