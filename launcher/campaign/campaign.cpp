#include "launcher/campaign/campaign.hpp"

#include <random>

#include <fmt/format.h>

#include "analysis/runlog/files.hpp"
#include "analysis/runlog/roster.hpp"
#include "launcher/campaign/images.hpp"
#include "launcher/campaign/scripts.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

bool has_runs(const Folder& folder) { return fs::exists(folder.runs()) && !fs::is_empty(folder.runs()); }

// Once a study has begun, its trainer is the frozen one.
fs::path trainer_for(const Folder& folder) {
  return has_runs(folder) && fs::exists(folder.trainer()) ? folder.trainer() : sibling_program("tare-train");
}

bool same_content(const fs::path& one, const fs::path& other) {
  return fs::exists(other) && runlog::hash_file(one) == runlog::hash_file(other);
}

runlog::Roster roster_of(const Manifest& manifest) {
  const Study& study = manifest.study;
  runlog::Roster roster{.study = manifest.id, .blocks = study.repeats};
  for (const Cell& cell : cells_of(study)) {
    roster.cells.push_back({cell.id, cell.describe(study)});
    for (const Arm& arm : arms_of(study, cell.shape)) roster.cells.back().arms.push_back(arm.name);
  }
  return roster;
}

}  // namespace

Campaign::Campaign(const fs::path& study_file, const fs::path& results)
    : folder_(results),
      survey_(survey(study_file, trainer_for(folder_))),
      scheduler_(make_scheduler(survey_.file.study, folder_.output())),
      progress_(folder_, survey_.file.study) {
  join_folder();
}

void Campaign::join_folder() {
  std::random_device random;
  survey_.manifest.id = fmt::format("{:08x}{:08x}", random(), random());
  if (fs::exists(folder_.root()) && !fs::is_directory(folder_.root())) {
    throw std::invalid_argument(folder_.root().string() + " is a file, not a folder");
  }
  if (!fs::exists(folder_.manifest())) {
    for (const auto& own :
         {folder_.programs(), folder_.scripts(), folder_.output(), folder_.images(), folder_.runs()}) {
      if (!fs::exists(own)) continue;
      throw std::invalid_argument(fmt::format(
          "{} exists, but not as part of a results folder. Choose another with -o", own.string()));
    }
    return;
  }
  stored_ = read_manifest(folder_);
  const auto change = breaking_change(*stored_, survey_.manifest);
  if (!change) {
    survey_.manifest.id = stored_->id;
    starts_afresh_ = !has_runs(folder_) && !same_content(trainer_for(folder_), folder_.trainer());
    return;
  }
  const auto is_queued = [&] {
    try {
      return !active_jobs().empty();
    } catch (const Unreachable&) {
      return false;  // a plan made away from the cluster
    }
  };
  // A plan that nothing has come of yet is simply replaced.
  if (has_runs(folder_) || is_queued()) {
    survey_.file.refuse(
        change->first,
        fmt::format("{} since the runs in {} began. A study may only gain repeats or values of a "
                    "factor there; choose another folder with -o",
                    change->second, folder_.root().string()));
  }
}

void Campaign::fit_to_site() { longest_time_ = scheduler_->check(survey_.file); }

std::vector<ActiveJob> Campaign::active_jobs() const {
  return stored_ ? make_scheduler(stored_->study, folder_.output())->active_jobs() : std::vector<ActiveJob>{};
}

// Jobs run these copies, so that a rebuild changes nothing midway.
void Campaign::freeze_programs() const {
  for (const auto& source : {sibling_program("tare"), sibling_program("tare-rank"), trainer_for(folder_)}) {
    const auto copy = folder_.programs() / source.filename();
    if (!same_content(source, copy))
      runlog::publish(copy, [&](const fs::path& draft) { fs::copy_file(source, draft); });
  }
}

void Campaign::plan() {
  const Study& study = manifest().study;
  progress_.refresh();
  jobs_ = plan_jobs(study, progress_.unfinished(), manifest().estimates, longest_time_);
  fs::create_directories(folder_.root());
  if (starts_afresh_ && !has_runs(folder_)) fs::remove_all(folder_.images());
  write_manifest(folder_, manifest());
  runlog::write_roster(folder_.root() / runlog::kRosterFile, roster_of(manifest()));
  for (const auto& own : {folder_.programs(), folder_.output(), folder_.runs()}) fs::create_directories(own);
  freeze_programs();
  submissions_ = write_scripts(folder_, study, *scheduler_, jobs_);
}

void Campaign::submit() const {
  prepare_images(folder_, manifest());
  scheduler_->submit(submissions_);
}

}  // namespace tare::launcher
