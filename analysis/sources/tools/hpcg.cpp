// HPCG writes a report of keys and values: SECTION::KEY=VALUE since version 3.1, and YAML before.
#include <fmt/format.h>
#include <re2/re2.h>

#include "analysis/sources/tools/reading.hpp"

namespace tare::analysis {
namespace {

ToolRun run_of(const Labels& report) {
  ToolRun run{.settings = {{"ranks", label(report, "Distributed Processes")},
                           {"threads", label(report, "Threads per processes")},
                           {"local_grid", fmt::format("{}x{}x{}", label(report, "nx"), label(report, "ny"),
                                                      label(report, "nz"))}},
              .provenance = {{"logged_version", label(report, "version")}}};
  const auto& rating = label(report, "HPCG result is VALID with a GFLOP/s rating of");
  if (rating.empty()) {
    run.fault = report.contains("HPCG result is") ? "HPCG calls its result invalid"
                                                  : "the report ends before its result";
    return run;
  }
  run.figures = {printed_figure("gflops", rating, "Gflop/s")};
  if (report.contains("Setup Time")) run.identity = rating + ' ' + report.at("Setup Time");
  return run;
}

}  // namespace

std::vector<ToolRun> read_hpcg(std::string_view text, const std::filesystem::path& /*path*/) {
  if (!has(text, "Distributed Processes") || !has(text, "HPCG")) return {};
  static const RE2 entry(R"((?:.*::)?([^=:]+?) *[=:] *(\S+))");
  std::vector<Labels> reports;
  std::string version;
  for (const auto& line : lines_by_printer(text)) {
    std::string key;
    std::string value;
    if (line.is_last_unended || !RE2::FullMatch(std::string(line.text), entry, &key, &value)) continue;
    if (key == "version") version = value;
    if (key == "Distributed Processes") reports.push_back({{"version", version}});
    if (!reports.empty()) reports.back().emplace(key, value);
  }
  std::vector<ToolRun> runs;
  runs.reserve(reports.size());
  for (const auto& report : reports) runs.push_back(run_of(report));
  return runs;
}

}  // namespace tare::analysis
