#include <iostream>

#include <fmt/format.h>

#include "analysis/report/formats/formats.hpp"
#include "launcher/check/short_study.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/prepare/campaign.hpp"
#include "launcher/prepare/estimates.hpp"
#include "launcher/rounds/drive.hpp"

namespace tare::launcher {

int check_command(const StudyOptions& options) {
  namespace fs = std::filesystem;
  // Hidden, so that a report on the folder around it does not count its runs.
  const Folder folder((options.results.empty() ? check_folder(options.study) : options.results) /
                      ".rehearsal");
  if (fs::exists(folder.manifest())) {
    cancel_study(folder);
    fs::remove_all(folder.root());
  }
  StudyFile whole;
  StudyFile shortened;
  Campaign campaign(options.study, folder.root(), [&](StudyFile& file) {
    whole = file;
    std::ignore = make_scheduler(file.study, folder.output())->check(file);
    shorten_for_check(file);
    shortened = file;
  });
  campaign.fit_to_site();
  catch_interruptions();
  campaign.adopt();
  if (drive(folder, {}) == Ending::interrupted) {
    cancel_study(folder);
    throw std::runtime_error("interrupted");
  }
  fs::remove_all(folder.images());

  const Progress progress(folder, read_manifest(folder));
  const auto [table, remedies] = findings_of(folder, shortened.study, progress);
  std::cout << analysis::write_text({table}) << remedies << std::flush;
  const auto estimates = estimates_from(folder, progress, whole, shortened);
  write_timings(options.study, estimates);
  if (!estimates.empty())
    std::cerr << fmt::format("\n`tare plan` and `tare run` take their time limits from {}.\n",
                             check_folder(options.study).string());
  return remedies.empty() ? 0 : 1;
}

}  // namespace tare::launcher
