#include "trainer/dry_run.hpp"

#include <nlohmann/json.hpp>

#include "trainer/workload.hpp"

namespace tare::trainer {

nlohmann::json dry_run(const nlohmann::json& requests) {
  std::map<std::pair<std::filesystem::path, Split>, std::shared_ptr<Dataset>> opened;
  const auto open_once = [&](const std::filesystem::path& path, Split split) {
    auto& dataset = opened[{path, split}];
    if (!dataset) dataset = open_dataset(path, split);
    return dataset;
  };
  auto answers = nlohmann::json::array();
  for (const auto& request : requests) {
    try {
      const auto options = parse_options(request.at("arguments"));
      if (!options) throw std::invalid_argument("these options train nothing");
      const auto workload = resolve_workload(*options, 0, request.at("ranks"), open_once);
      if (workload.timed_steps == 0) throw std::invalid_argument("a study needs at least one timed step");
      // Inference is a third of a training step.
      const int64_t evaluations =
          options->evaluate ? workload.shard.steps_to_cover(workload.evaluation_data().shape().images) : 0;
      answers.push_back({{"flops", workload.graph.training_flops() *
                                       (workload.steps() + static_cast<double>(evaluations) / 3)}});
    } catch (const std::invalid_argument& error) {
      answers.push_back({{"error", error.what()}});
    }
  }
  return answers;
}

}  // namespace tare::trainer
