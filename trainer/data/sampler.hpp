#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "trainer/random.hpp"

namespace tare::trainer {

// All ranks take their batches from one sequence of samples: a step's global batch is the next
// stretch of it, and a rank's batch is its slice of that. So the number of ranks does not change
// which samples a step sees.
class Sampler {
 public:
  struct Shard {
    int rank;
    int ranks;
    int batch_size;

    [[nodiscard]] int64_t global_batch() const { return int64_t{ranks} * batch_size; }
    [[nodiscard]] int64_t steps_to_cover(int64_t samples) const {
      return (samples + global_batch() - 1) / global_batch();
    }
  };

  // With a seed, the sequence is epoch after epoch, each shuffled anew. Without, one pass in order.
  Sampler(size_t samples, Shard shard, std::optional<uint64_t> seed)
      : samples_(samples), shard_(shard), seed_(seed), order_(seed ? samples : 0) {}

  // Nothing past the end of a single pass.
  std::optional<size_t> sample(int64_t step, int slot) {
    const auto place = static_cast<size_t>((step * shard_.ranks + shard_.rank) * shard_.batch_size + slot);
    if (!seed_) return place < samples_ ? std::optional(place) : std::nullopt;
    if (const size_t epoch = place / samples_; epoch != epoch_) {
      epoch_ = epoch;
      std::iota(order_.begin(), order_.end(), 0);
      Random random(*seed_, Random::Purpose::shuffle, epoch);
      for (size_t left = samples_; left > 1; --left) std::swap(order_[left - 1], order_[random.below(left)]);
    }
    return order_[place % samples_];
  }

  [[nodiscard]] int batch_size() const { return shard_.batch_size; }

 private:
  size_t samples_;
  Shard shard_;
  std::optional<uint64_t> seed_;
  std::vector<uint32_t> order_;
  std::optional<size_t> epoch_;
};

}  // namespace tare::trainer
