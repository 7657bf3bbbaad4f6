#pragma once

#include <chrono>

#include "trainer/data/loader.hpp"
#include "trainer/exchange/gradient_exchange.hpp"
#include "trainer/model/network.hpp"
#include "trainer/workload.hpp"

namespace tare::trainer {

// One rank's steps, warm-up included.
struct StepRecord {
  std::chrono::system_clock::time_point began;
  std::vector<double> marks;  // seconds since then: the start, then the end of each phase of each step
  std::vector<double> losses;
};

// A network with its weights and its optimiser, on one rank.
class Training {
 public:
  Training(const Workload& workload, const World& world, kernels::Backend& backend);

  // Starts reading the training data, and returns with its first batch ready.
  [[nodiscard]] std::unique_ptr<Loader> load() const;
  // `profile`, unless null, gets a mark before each step's first kernel and after each kernel.
  StepRecord train(Loader& loader, kernels::Timeline* profile);
  // The share of right answers, over all ranks.
  double evaluate();
  void save(const std::filesystem::path& path);

  [[nodiscard]] size_t parameters() const { return network_.layout().parameters; }

 private:
  void take_from_rank_zero(size_t offset);

  const Workload* workload_;
  const World* world_;
  kernels::Backend* backend_;
  Network network_;
  std::unique_ptr<GradientExchange> exchange_;
  kernels::UpdateBuffers update_buffers_;
  int64_t batches_seen_ = 0;
};

}  // namespace tare::trainer
