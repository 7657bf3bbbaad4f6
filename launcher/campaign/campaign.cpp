#include "launcher/campaign/campaign.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "analysis/runlog/files.hpp"
#include "analysis/runlog/roster.hpp"
#include "launcher/campaign/images.hpp"
#include "launcher/campaign/scripts.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

bool has_logs(const fs::path& folder) {
  std::error_code absent;
  return std::ranges::any_of(fs::recursive_directory_iterator(folder, absent),
                             [](const fs::directory_entry& entry) {
                               return entry.path().extension() == ".h5" &&
                                      !entry.path().parent_path().filename().string().starts_with('.');
                             });
}

bool has_runs(const Folder& folder) { return has_logs(folder.runs()); }

// The study without the values and repeats that have no log yet, which may still be withdrawn.
Manifest as_far_as_run(const Folder& folder, Manifest manifest) {
  Study& study = manifest.study;
  const auto cells = cells_of(study);
  const int planned = std::exchange(study.repeats, 0);
  study.workload.clear();
  study.scale.clear();
  for (const Cell& cell : cells) {
    if (!has_logs(folder.runs() / cell.id)) continue;
    for (int block = planned; block > study.repeats; --block) {
      if (has_logs(folder.block({&cell, block}))) study.repeats = block;
    }
    for (const auto& [values, factors] :
         {std::pair{&cell.workload, &study.workload}, {&cell.scale, &study.scale}}) {
      for (const auto& [key, value] : *values) {
        if (std::ranges::count((*factors)[key], value) == 0) (*factors)[key].push_back(value);
      }
    }
  }
  return manifest;
}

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
  if (!survey_.file.places.contains("name"))
    survey_.manifest.study.name = stored_->study.name;  // the file may be renamed
  auto change = breaking_change(*stored_, survey_.manifest);
  const bool changed = change.has_value();
  // What nothing has come of yet is simply replaced.
  if (changed && !is_queued()) {
    change = has_runs(folder_) ? breaking_change(as_far_as_run(folder_, *stored_), survey_.manifest)
                               : std::nullopt;
  }
  if (change) {
    survey_.file.refuse(
        change->first,
        fmt::format("{} since the runs in {} began. There, a study may only gain repeats, or values "
                    "of a key that it has; choose another folder with -o",
                    change->second, folder_.root().string()));
  }
  starts_afresh_ = !has_runs(folder_) && (changed || !same_content(trainer_for(folder_), folder_.trainer()));
  survey_.manifest.id = stored_->id;
}

bool Campaign::is_queued() const {
  try {
    return !active_jobs().empty();
  } catch (const Unreachable&) {
    return false;  // a plan made away from the cluster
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
