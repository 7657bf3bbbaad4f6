#pragma once

#include "launcher/campaign/progress.hpp"
#include "launcher/campaign/survey.hpp"
#include "launcher/scheduler/scheduler.hpp"

namespace tare::launcher {

// A study on its way into a results folder.
class Campaign {
 public:
  // Refuses a bad study, and one that does not belong in this folder. Writes nothing.
  Campaign(const std::filesystem::path& study_file, const std::filesystem::path& results);

  // Refuses a study that the scheduler could never start. Throws Unreachable.
  void fit_to_site();
  // The folder's jobs, from an earlier command. Throws Unreachable.
  [[nodiscard]] std::vector<ActiveJob> active_jobs() const;

  // Writes the folder, with scripts for the blocks that are not finished. No job may be active.
  void plan();
  void submit() const;

  [[nodiscard]] const Folder& folder() const { return folder_; }
  [[nodiscard]] const Manifest& manifest() const { return survey_.manifest; }
  [[nodiscard]] const Scheduler& scheduler() const { return *scheduler_; }
  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
  [[nodiscard]] Progress& progress() { return progress_; }

 private:
  void join_folder();
  [[nodiscard]] bool is_queued() const;
  void freeze_programs() const;

  Folder folder_;
  Survey survey_;
  std::unique_ptr<Scheduler> scheduler_;
  Progress progress_;
  std::optional<Manifest> stored_;
  bool starts_afresh_ = true;
  std::optional<int> longest_time_;
  std::vector<Job> jobs_;
  std::vector<Submission> submissions_;
};

}  // namespace tare::launcher
