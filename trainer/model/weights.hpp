#pragma once

#include "kernels/backend.hpp"
#include "trainer/model/weight_layout.hpp"

namespace tare::trainer {

// A model's flat buffers, in a back end's memory.
struct Weights {
  Weights(const Graph& graph, kernels::Backend& backend)
      : layout(lay_out_weights(graph)),
        values(backend.allocate<float>(layout.size), layout.size),
        gradients(backend.allocate<float>(layout.trainable_size), layout.trainable_size) {}

  [[nodiscard]] std::span<float> parameters() const { return values.first(layout.trainable_size); }
  [[nodiscard]] std::span<float> statistics() const { return values.subspan(layout.trainable_size); }

  WeightLayout layout;
  std::span<float> values;
  std::span<float> gradients;
};

// Has the host read or change values that lie on the device.
template <typename Use>
void on_host(kernels::Backend& backend, std::span<float> values, const Use& use) {
  use(backend.lend(values.data(), values.size()));
  backend.take_back(values.data(), values.size());
}

inline void copy(kernels::Backend& backend, std::span<const float> source, float* target) {
  backend.blend({target, 0, source.data(), 1, source.size()});
}

}  // namespace tare::trainer
