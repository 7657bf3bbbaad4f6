#pragma once

#include "analysis/report/report.hpp"
#include "launcher/os/process.hpp"

// Each returns its exit status. Bad usage or input throws std::invalid_argument.
namespace tare::launcher {

class Campaign;
class Progress;

struct StudyOptions {
  std::filesystem::path study;
  std::filesystem::path results;
  bool detach = false;
};
int plan_command(const StudyOptions& options);
int run_command(const StudyOptions& options);

int status_command(const std::filesystem::path& results);
int cancel_command(const std::filesystem::path& results);

struct ImageOptions {
  std::string runtime;
  std::filesystem::path output;
};
int image_build_command(const ImageOptions& options);

struct ReportOptions {
  std::vector<std::filesystem::path> paths;
  analysis::Query query;
  analysis::Presentation presentation{.format = ""};
  std::filesystem::path output;
  std::vector<analysis::Verdict> fail_on;
};
int report_command(ReportOptions options);

// Shared by the commands: the runs, allocations and node-hours of a plan; and the latest failures of
// unfinished blocks, one for each reason.
std::string describe_plan(Campaign& campaign);
std::string describe_failures(const Progress& progress);

}  // namespace tare::launcher
