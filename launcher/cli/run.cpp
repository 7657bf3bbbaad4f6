#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "launcher/campaign/campaign.hpp"
#include "launcher/campaign/watch.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

// False if the user interrupted.
bool follow(Campaign& campaign) {
  watch(campaign.scheduler(), campaign.progress(), campaign.manifest().estimates);
  if (!interrupted()) return true;
  if (campaign.manifest().study.site.scheduler == "local") {
    cancel(campaign.scheduler(), campaign.scheduler().active_jobs());
    std::cerr << "Interrupted. The same command goes on from here.\n";
  } else {
    std::cerr << "Stopped watching; the jobs go on. The same command resumes, and `tare cancel` ends them.\n";
  }
  return false;
}

int conclude(Campaign& campaign) {
  const auto& runtimes = campaign.manifest().study.runtimes;
  ReportOptions report{.paths = {campaign.folder().root()}};
  // By its name, else by its kind, else the first.
  report.query.baseline = std::ranges::min(runtimes, {}, [](const RuntimeSpec& spec) {
                            return std::pair(spec.name != "native", spec.kind != "native");
                          }).name;
  if (campaign.progress().runs_done() > 0) report_command(report);
  const auto unfinished = campaign.progress().unfinished().size();
  if (unfinished == 0) return 0;
  std::cerr << fmt::format(
      "{}\n{} did not finish. The jobs' own output is in {}. The same command tries them again.\n",
      describe_failures(campaign.progress()), counted(unfinished, "block"),
      campaign.folder().output().string());
  return 1;
}

}  // namespace

int run_command(const StudyOptions& options) {
  Campaign campaign(options.study, options.results);
  campaign.fit_to_site();
  catch_interruptions();
  if (const auto jobs = campaign.active_jobs(); !jobs.empty()) {
    std::cerr << fmt::format("This folder has jobs ({}). {}\n", describe(jobs),
                             options.detach ? "Nothing is submitted until they end." : "Waiting for them.");
    if (options.detach) return 0;
    if (!follow(campaign)) return 1;
  }
  campaign.plan();
  std::cerr << describe_plan(campaign);
  if (!campaign.jobs().empty()) {
    campaign.submit();
    if (options.detach) return 0;
    if (!follow(campaign)) return 1;
  }
  return conclude(campaign);
}

}  // namespace tare::launcher
