#pragma once

#include "launcher/plan/plan.hpp"

namespace tare::launcher {

// The layout of a results folder. docs/studies.md describes it.
class Folder {
 public:
  // Refuses a path that scripts or container runtimes could not name.
  explicit Folder(const std::filesystem::path& root);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::filesystem::path manifest() const { return root_ / "study.json"; }
  [[nodiscard]] std::filesystem::path programs() const { return root_ / "bin"; }
  [[nodiscard]] std::filesystem::path trainer() const { return programs() / "tare-train"; }
  [[nodiscard]] std::filesystem::path scripts() const { return root_ / "scripts"; }
  [[nodiscard]] std::filesystem::path output() const { return root_ / "output"; }
  [[nodiscard]] std::filesystem::path images() const { return root_ / "images"; }
  // With an underscore, which no runtime's name starts with.
  [[nodiscard]] std::filesystem::path twin() const { return images() / "_twin"; }
  [[nodiscard]] std::filesystem::path runs() const { return root_ / "runs"; }
  // Holds a folder for each attempt.
  [[nodiscard]] std::filesystem::path block(const Block& block) const {
    return runs() / block.cell->id / std::to_string(block.number);
  }

 private:
  std::filesystem::path root_;
};

// What a results folder remembers of its study.
struct Manifest {
  std::string id;
  Study study;
  std::string text;  // the study file
  Estimates estimates;
  std::map<std::string, std::string> runtime_versions;
  std::map<std::string, std::string> image_hashes;  // by runtime, where it names an image
};

// Throws std::invalid_argument if it is not a results folder.
Manifest read_manifest(const Folder& folder);
void write_manifest(const Folder& folder, const Manifest& manifest);

// The first change that does more than add repeats or values: its key, and what became of it.
std::optional<std::pair<std::string, std::string>> breaking_change(const Manifest& old, const Manifest& next);

}  // namespace tare::launcher
