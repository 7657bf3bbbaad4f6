#pragma once

#include "launcher/plan/plan.hpp"
#include "launcher/witness/events.hpp"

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
  [[nodiscard]] std::filesystem::path libraries() const { return root_ / "lib"; }
  [[nodiscard]] std::filesystem::path witness() const { return libraries() / witness::kLibrary; }
  [[nodiscard]] std::filesystem::path journal() const { return root_ / "journal"; }
  [[nodiscard]] std::filesystem::path lock() const { return root_ / ".lock"; }
  // These two hold for one `tare run` and the jobs that it leads to.
  [[nodiscard]] std::filesystem::path ledger() const { return output() / ".ledger.json"; }
  [[nodiscard]] std::filesystem::path cancelled() const { return output() / ".cancelled"; }
  // What the steps of one allocation leave for each other.
  [[nodiscard]] std::filesystem::path allocation(const std::string& attempt) const {
    return output() / ".allocations" / attempt;
  }
  [[nodiscard]] std::filesystem::path scripts() const { return root_ / "scripts"; }
  [[nodiscard]] std::filesystem::path output() const { return root_ / "output"; }
  [[nodiscard]] std::filesystem::path images() const { return root_ / "images"; }
  // With an underscore, which no runtime's name starts with.
  [[nodiscard]] std::filesystem::path twin() const { return images() / "_twin"; }
  [[nodiscard]] std::filesystem::path runs() const { return root_ / "runs"; }
  [[nodiscard]] std::filesystem::path work() const { return root_ / "work"; }
  [[nodiscard]] std::filesystem::path inputs() const { return root_ / "inputs.json"; }
  [[nodiscard]] std::filesystem::path evidence(const std::string& cell) const {
    return runs() / cell / "evidence.json";
  }
  // It grows by a byte each time that one of the cell's observed runs fails.
  [[nodiscard]] std::filesystem::path failed_observations(const std::string& cell) const {
    return runs() / cell / ".unobserved";
  }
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
  std::map<std::string, std::string> programs;      // the host's file for each first word of a command
  std::map<std::string, std::string> program_hashes;
  bool is_timed = false;  // the estimates are those of `tare check`
  Limits limits;
  std::map<std::string, int> blocks;  // of the cells whose second wave is decided
  std::vector<std::string> extensions;
  bool is_of_first_format = false;  // its runs left no evidence, and shared one working folder

  [[nodiscard]] int blocks_of(const Cell& cell) const {
    return blocks.contains(cell.id) ? blocks.at(cell.id) : study.repeats;
  }
};

// Throws std::invalid_argument if it is not a results folder.
Manifest read_manifest(const Folder& folder);
void write_manifest(const Folder& folder, const Manifest& manifest);

}  // namespace tare::launcher
