#pragma once

#include <array>

#include "kernels/backend.hpp"
#include "trainer/model/activation_layout.hpp"
#include "trainer/model/weight_layout.hpp"

namespace tare::trainer {

// A graph made into kernels and buffers on a back end. Pointers are into the back end's memory.
class Network {
 public:
  // The sum of the losses, and the number of right answers.
  using Totals = std::array<float, 2>;

  struct Settings {
    int rank = 0;
    int ranks = 1;
    float dropout = 0;
    uint64_t seed = 0;
  };

  // Gradients are those of the batch's mean loss, divided by `ranks`, so that ranks need only add them.
  Network(const Graph& graph, kernels::Backend& backend, const Settings& settings);

  void set_batch(std::span<const float> images, std::span<const int32_t> labels);
  // `totals` is filled once the back end has finished. A timeline gets a mark after each kernel.
  void forward(kernels::Mode mode, Totals& totals, kernels::Timeline* timeline = nullptr);

  // After each kernel, tells `completed` the offset from which on the gradients are final.
  template <typename Completed>
  void backward(Completed completed) {
    for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) {
      for (const size_t earlier : call->replays) calls_[earlier].kernel->forward(kernels::Mode::replay);
      call->kernel->backward();
      completed(call->final_from);
    }
  }

  [[nodiscard]] const WeightLayout& layout() const { return layout_; }
  [[nodiscard]] float* weights() const { return weights_; }
  [[nodiscard]] float* gradients() const { return gradients_; }

 private:
  struct Call {
    std::unique_ptr<kernels::Kernel> kernel;
    size_t final_from;
    std::vector<size_t> replays;
  };

  [[nodiscard]] kernels::Operation operation(const Layer& layer, const Stage& stage,
                                             std::vector<kernels::Tensor> inputs,
                                             kernels::Tensor output) const;

  Settings settings_;
  kernels::Backend* backend_;
  WeightLayout layout_;
  float* weights_;
  float* gradients_;
  int32_t* labels_;
  float* totals_;
  float* images_ = nullptr;
  std::vector<Call> calls_;
};

}  // namespace tare::trainer
