#pragma once

#include <functional>

#include "trainer/data/dataset.hpp"
#include "trainer/data/sampler.hpp"
#include "trainer/model/graph.hpp"
#include "trainer/options.hpp"

namespace tare::trainer {

// Options with their defaults filled in, held against the model and the data.
struct Workload {
  Options options;
  Sampler::Shard shard;
  Graph graph;
  std::shared_ptr<Dataset> training_data;
  std::shared_ptr<Dataset> test_data;  // null unless it is asked for and exists
  kernels::Optimizer optimizer;
  double learning_rate;
  int warmup_steps = 0;
  int timed_steps = 0;

  [[nodiscard]] int steps() const { return warmup_steps + timed_steps; }
  [[nodiscard]] bool is_synthetic() const { return options.data == kSynthetic; }
  [[nodiscard]] Dataset& evaluation_data() const { return test_data ? *test_data : *training_data; }
};

using DatasetOpener = std::function<std::shared_ptr<Dataset>(const std::filesystem::path&, Split)>;

// Throws std::invalid_argument for whatever can be known to be wrong before training.
Workload resolve_workload(const Options& options, int rank, int ranks,
                          const DatasetOpener& open = open_dataset);

}  // namespace tare::trainer
