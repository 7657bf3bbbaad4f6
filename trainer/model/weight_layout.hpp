#pragma once

#include <cstdint>
#include <span>

#include "trainer/model/graph.hpp"

namespace tare::trainer {

// One tensor of PyTorch's state_dict, in the flat buffer.
struct WeightTensor {
  std::string name;
  Shape shape;                      // in memory; a filter counts as an image
  std::vector<size_t> torch_shape;  // in files, where channels come before rows and columns
  size_t offset = 0;
  double initial_mean = 0;
  double initial_deviation = 0;
};

// The parameters in the order of their layers, then the running statistics, which have no gradient.
struct WeightLayout {
  std::vector<WeightTensor> tensors;
  size_t parameters = 0;
  size_t trainable_size = 0;  // with the padding between tensors
  size_t size = 0;

  [[nodiscard]] size_t offset_of(std::string_view name) const;
};

WeightLayout lay_out_weights(const Graph& graph);

// Uniform, with each tensor's mean and deviation.
void initialize_weights(const WeightLayout& layout, uint64_t seed, std::span<float> weights);

// The name of the first tensor that holds a NaN or an infinity. Empty if there is none.
std::string first_not_finite(const WeightLayout& layout, std::span<const float> weights);

}  // namespace tare::trainer
