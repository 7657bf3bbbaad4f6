#pragma once

#include "launcher/campaign/folder.hpp"

namespace tare::launcher {

// Replaces the names of a study's user, account and hosts, and e-mail addresses. Hosts stay distinct.
class Anonymizer {
 public:
  // It learns the hosts from the logs among `records`.
  Anonymizer(const Folder& folder, const Study& study, const std::vector<std::filesystem::path>& records);

  // One of the folder's files. What jobs and programs printed could name anything, and is left out.
  void copy(const std::filesystem::path& from, const std::filesystem::path& to) const;

 private:
  [[nodiscard]] std::string clean(std::string text) const;
  void copy_log(const std::filesystem::path& from, const std::filesystem::path& to) const;
  void copy_json(const std::filesystem::path& from, const std::filesystem::path& to) const;

  std::map<std::string, std::string, std::less<>> stand_ins_;
};

}  // namespace tare::launcher
