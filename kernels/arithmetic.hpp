#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

// The arithmetic of one element, for every back end.
#ifdef __CUDACC__
#define TARE_ELEMENT __host__ __device__ inline
#else
#define TARE_ELEMENT [[gnu::always_inline]] inline
#endif

namespace tare::kernels {

enum class Optimizer : uint8_t { sgd, momentum, adam };

// Floats of state that an optimiser keeps for each parameter. They start at zero.
constexpr int state_per_parameter(Optimizer optimizer) {
  switch (optimizer) {
    case Optimizer::sgd: return 0;
    case Optimizer::momentum: return 1;
    case Optimizer::adam: return 2;
  }
  return 0;
}

// One step's constants. The formulas and defaults are torch.optim's.
struct UpdateRule {
  static constexpr double kBeta1 = 0.9;  // also the momentum
  static constexpr double kBeta2 = 0.999;
  static constexpr float kEpsilon = 1e-8F;

  Optimizer optimizer;
  float rate;
  float weight_decay;
  float first_correction;   // 1 / (1 - beta1^step)
  float second_correction;  // 1 / sqrt(1 - beta2^step)

  // Steps count from 1.
  static UpdateRule at_step(int step, Optimizer optimizer, float rate, float weight_decay) {
    return {optimizer, rate, weight_decay, static_cast<float>(1 / (1 - std::pow(kBeta1, step))),
            static_cast<float>(1 / std::sqrt(1 - std::pow(kBeta2, step)))};
  }
};

struct UpdateBuffers {
  float* values;
  const float* gradients;
  float* state;  // state_per_parameter arrays of `count`
  size_t count;
};

template <Optimizer kOptimizer>
TARE_ELEMENT void update_element(const UpdateRule& rule, const UpdateBuffers& buffers, size_t index) {
  constexpr auto kKeep1 = static_cast<float>(UpdateRule::kBeta1);
  constexpr auto kKeep2 = static_cast<float>(UpdateRule::kBeta2);
  float direction = buffers.gradients[index] + rule.weight_decay * buffers.values[index];
  if constexpr (kOptimizer == Optimizer::momentum) {
    direction = buffers.state[index] = kKeep1 * buffers.state[index] + direction;
  } else if constexpr (kOptimizer == Optimizer::adam) {
    float& mean = buffers.state[index];
    float& square = buffers.state[buffers.count + index];
    mean = kKeep1 * mean + static_cast<float>(1 - UpdateRule::kBeta1) * direction;
    square = kKeep2 * square + static_cast<float>(1 - UpdateRule::kBeta2) * direction * direction;
    direction =
        mean * rule.first_correction / (std::sqrt(square) * rule.second_correction + UpdateRule::kEpsilon);
  }
  buffers.values[index] -= rule.rate * direction;
}

// SplitMix64's output function, and the step between its states.
inline constexpr uint64_t kRandomStep = 0x9e3779b97f4a7c15;
TARE_ELEMENT uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// In [0, 1).
TARE_ELEMENT float unit_of(uint64_t bits) { return static_cast<float>(bits >> 40) * 0x1p-24F; }

// Zero, or what keeps the mean as it is. Steps count from 1.
TARE_ELEMENT float dropout_factor(float probability, uint64_t seed, uint64_t step, uint64_t element) {
  const uint64_t bits = mix_bits(mix_bits(seed + step * kRandomStep) + element * kRandomStep);
  return unit_of(bits) < probability ? 0 : 1 / (1 - probability);
}

// One image's softmax. Its loss is log_sum - logits[label].
struct Softmax {
  float log_sum;
  int likeliest;

  TARE_ELEMENT static Softmax of(const float* logits, int classes) {
    int best = 0;
    for (int index = 1; index < classes; ++index) best = logits[index] > logits[best] ? index : best;
    float sum = 0;
    for (int index = 0; index < classes; ++index) sum += std::exp(logits[index] - logits[best]);
    return {logits[best] + std::log(sum), best};
  }

  [[nodiscard]] TARE_ELEMENT float loss_gradient(float logit, bool is_label) const {
    return std::exp(logit - log_sum) - (is_label ? 1.0F : 0.0F);
  }
};

}  // namespace tare::kernels
