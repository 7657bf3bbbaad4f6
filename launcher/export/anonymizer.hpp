#pragma once

#include <set>

#include "launcher/results/folder.hpp"

namespace tare::launcher {

// Replaces the names of a study's user, account and hosts, and e-mail addresses. Hosts stay distinct.
class Anonymizer {
 public:
  // It learns the hosts from the logs among `records`, which are files of the folder.
  Anonymizer(const Folder& folder, const Study& study, std::vector<std::filesystem::path> records);

  // Into the same subfolders of `root`, which exist. What jobs and programs printed could name anything, and
  // is left out.
  void copy_to(const std::filesystem::path& root) const;

 private:
  [[nodiscard]] std::string clean(std::string text) const;
  void copy_log(const std::filesystem::path& from, const std::filesystem::path& to) const;
  void copy_json(const std::filesystem::path& from, const std::filesystem::path& to) const;
  void copy_other(const std::filesystem::path& from, const std::filesystem::path& to) const;

  std::filesystem::path root_;
  std::vector<std::filesystem::path> logs_;
  std::set<std::filesystem::path> damaged_;
  std::vector<std::filesystem::path> others_;
  std::map<std::string, std::string, std::less<>> stand_ins_;
};

}  // namespace tare::launcher
