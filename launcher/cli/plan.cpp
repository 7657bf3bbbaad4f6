#include <iostream>

#include <fmt/format.h>

#include "analysis/report/formats/formats.hpp"
#include "launcher/campaign/campaign.hpp"
#include "launcher/campaign/watch.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {

std::string describe_plan(Campaign& campaign) {
  using analysis::count_cell;
  using analysis::text_cell;
  constexpr auto kWord = analysis::Column::Role::word;
  analysis::Table table{
      .title = "Plan of " + campaign.manifest().study.name,
      .columns = {{"", "script", kWord}, {"", "allocations"}, {"", "runs"}, {"", "time limit", kWord}}};
  size_t allocations = 0;
  size_t blocks = 0;
  size_t runs = 0;
  double estimated_hours = 0;
  double most_hours = 0;
  bool overruns = false;
  for (const Job& job : campaign.jobs()) {
    size_t job_runs = 0;
    for (const auto& allocation : job.allocations) {
      job_runs += allocation.runs;
      blocks += allocation.blocks.size();
      estimated_hours += allocation.seconds * job.shape.nodes / 3600;
      most_hours += 1.0 * job.time_limit * job.shape.nodes / 3600;
      overruns |= allocation.seconds > job.time_limit;
    }
    allocations += job.allocations.size();
    runs += job_runs;
    table.rows.push_back(
        {{text_cell(fmt::format("scripts/{}.sbatch", job.name)), count_cell(job.allocations.size()),
          count_cell(job_runs), text_cell(format_duration(job.time_limit))}});
  }
  const size_t planned = campaign.progress().runs();
  if (runs == 0)
    return fmt::format("All {} of {} are done.\n", counted(planned, "run"), campaign.manifest().study.name);
  const auto hours = [](double value) {
    return analysis::number_cell(value, analysis::decimals_for(value, 2)).text;
  };
  table.caption =
      fmt::format("{}{} in {} and {}, with one more run a block to warm up. Roughly {} node-hours{}.",
                  counted(runs, "run"), runs < planned ? fmt::format(" left of {}", planned) : "",
                  counted(blocks, "block"), counted(allocations, "allocation"), hours(estimated_hours),
                  campaign.manifest().study.site.scheduler == "local"
                      ? ""
                      : fmt::format(", and at most {:.2f} by the time limits", most_hours));
  if (overruns) table.caption += " Warning: by that estimate, one block takes longer than the time limit.";
  return analysis::write_text({table});
}

int plan_command(const StudyOptions& options) {
  Campaign campaign(options.study, options.results);
  try {
    campaign.fit_to_site();
    if (const auto jobs = campaign.active_jobs(); !jobs.empty()) {
      throw std::runtime_error(
          fmt::format("this folder has jobs ({}). Wait for them, or use `tare cancel`", describe(jobs)));
    }
  } catch (const Unreachable& error) {
    std::cerr << fmt::format("Note: the study was not held against the partition. {}\n", error.what());
  }
  campaign.plan();
  std::cout << describe_plan(campaign);
  return 0;
}

}  // namespace tare::launcher
