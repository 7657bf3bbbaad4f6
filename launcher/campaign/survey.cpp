#include "launcher/campaign/survey.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "launcher/runtime/twin.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

void survey_runtimes(const StudyFile& file, Manifest& manifest) {
  bool has_container = false;
  for (const auto& spec : file.study.runtimes) {
    try {
      const auto runtime = make_runtime(spec);
      if (!runtime) continue;
      has_container = true;
      manifest.runtime_versions[spec.name] = runtime->check();
      if (!spec.image.empty()) manifest.image_hashes[spec.name] = hash_tree(spec.image);
    } catch (const RuntimeError& error) {
      const auto table = "runtime." + spec.name;
      const auto key = fmt::format("{}.{}", table, error.key);
      file.refuse(file.places.contains(key) ? key : table, error.what());
    }
  }
  for (const auto& [key, values] : file.study.workload) {
    for (const auto& value : values) {
      if (has_container && value.find_first_of(":,") != std::string::npos) {
        file.refuse("workload." + key, "a container cannot mount a path with a colon or a comma: " + value);
      }
    }
  }
}

// The trainer's messages start with what they are about.
[[noreturn]] void refuse_workload(const StudyFile& file, const std::string& message) {
  if (message.starts_with("data set ")) file.refuse("workload.data", message);
  if (message.starts_with("weights ")) file.refuse("workload.init", message);
  const auto colon = message.find(": ");
  if (!message.starts_with("--") || colon == std::string::npos) file.refuse("workload", message);
  auto key = message.substr(2, colon - 2);
  std::ranges::replace(key, '-', '_');
  file.refuse("workload." + key, message.substr(colon + 2));
}

Estimates survey_workloads(const StudyFile& file, const fs::path& trainer) {
  const auto cells = cells_of(file.study);
  auto requests = json::array();
  for (const Cell& cell : cells) {
    requests.push_back({{"arguments", cell.trainer_arguments()}, {"ranks", cell.shape.ranks()}});
  }
  const auto answers = json::parse(output_of({.command = {trainer, "--dry-run"}, .input = requests.dump()}));
  Estimates estimates;
  for (size_t index = 0; index < cells.size(); ++index) {
    const auto& answer = answers.at(index);
    if (answer.contains("error")) refuse_workload(file, answer["error"]);
    estimates[cells[index].id] = estimate_seconds(answer.at("flops"), cells[index].shape);
  }
  return estimates;
}

}  // namespace

Survey survey(const fs::path& study_file, const fs::path& trainer) {
  Survey result{.file = read_study(study_file, json::parse(output_of({{trainer, "--list-options"}})))};
  result.manifest = {.study = result.file.study, .text = result.file.text};
  result.manifest.estimates = survey_workloads(result.file, trainer);
  survey_runtimes(result.file, result.manifest);
  return result;
}

}  // namespace tare::launcher
