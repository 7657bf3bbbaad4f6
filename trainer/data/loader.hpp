#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "trainer/data/dataset.hpp"
#include "trainer/data/sampler.hpp"

namespace tare::trainer {

struct Batch {
  std::vector<float> images;
  std::vector<int32_t> labels;  // -1 pads the last batch of a single pass
};

// Prepares batches ahead of their steps, on a thread of its own.
class Loader {
 public:
  // Returns with the first batch ready, so that loading a data set counts as start-up.
  Loader(Dataset& dataset, Sampler sampler, int64_t batches);

  // Valid until the next call. Throws what reading it threw.
  const Batch& next();

 private:
  void fill(int64_t step);
  void work(const std::stop_token& stop, int64_t batches);

  Dataset* dataset_;
  Sampler sampler_;
  std::array<Batch, 3> ring_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t filled_ = 0;
  int64_t taken_ = 0;
  std::exception_ptr error_;
  std::jthread worker_;
};

}  // namespace tare::trainer
