#include <iostream>

#include <fmt/format.h>

#include "analysis/report/formats/formats.hpp"
#include "launcher/check/other_mpi.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/prepare/campaign.hpp"
#include "launcher/prepare/estimates.hpp"
#include "launcher/rounds/drive.hpp"

namespace tare::launcher {

namespace {

namespace fs = std::filesystem;

// Runs the study, as `adapt` makes it, in a folder that starts empty.
Progress run_trial(const fs::path& study, const Folder& folder,
                   const std::function<void(StudyFile&)>& adapt) {
  if (fs::exists(folder.manifest())) {
    cancel_study(folder);
    fs::remove_all(folder.root());
  }
  Campaign campaign(study, folder.root(), adapt);
  campaign.fit_to_site();
  catch_interruptions();
  campaign.adopt();
  if (drive(folder, {}) == Ending::interrupted) {
    cancel_study(folder);
    throw std::runtime_error("interrupted");
  }
  fs::remove_all(folder.images());
  return {folder, read_manifest(folder)};
}

std::string find_working_mpi(const fs::path& study, const Folder& folder, StudyFile trials,
                             const std::vector<RuntimeSpec>& arms) {
  if (arms.empty()) return "";
  try_other_mpi(trials.study, arms, make_scheduler(trials.study, folder.output())->mpi_settings());
  if (trials.study.runtimes.empty()) return "";
  std::cerr << "\nTrying the other settings of `mpi` for the arms that failed.\n";
  const auto progress = run_trial(study, folder, [&](StudyFile& file) { file = trials; });
  return describe_working_mpi(folder, trials.study, progress);
}

}  // namespace

int check_command(const StudyOptions& options) {
  // These are hidden, so that a report on the folder around them does not count their runs.
  const auto place = options.results.empty() ? check_folder(options.study) : options.results;
  const Folder folder(place / ".rehearsal");
  StudyFile whole;
  StudyFile shortened;
  const auto progress = run_trial(options.study, folder, [&](StudyFile& file) {
    whole = file;
    std::ignore = make_scheduler(file.study, folder.output())->check(file);
    shorten_for_check(file);
    shortened = file;
  });
  const auto [table, remedies, failed_arms] = findings_of(folder, shortened.study, progress);
  std::cout << analysis::write_text({table}) << remedies << std::flush;
  std::cout << find_working_mpi(options.study, Folder(place / ".mpi"), shortened, failed_arms) << std::flush;
  const auto estimates = estimates_from(folder, progress, whole, shortened);
  write_timings(whole, estimates, folder);
  if (!estimates.empty())
    std::cerr << fmt::format("\n`tare plan` and `tare run` take their time limits from {}.\n",
                             check_folder(options.study).string());
  return remedies.empty() ? 0 : 1;
}

}  // namespace tare::launcher
