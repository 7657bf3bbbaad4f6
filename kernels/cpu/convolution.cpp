#include <algorithm>
#include <chrono>
#include <stdexcept>

#include <fmt/format.h>

#include "kernels/cpu/convolution_pass.hpp"
#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

namespace tare::kernels::cpu {
namespace {

constexpr const char* kOneDnn = "onednn";
constexpr const char* kOwn = "own";

std::string name_of(const Convolution& layer, Direction direction, Precision precision) {
  return fmt::format("{} {} {}{}", describe(layer), kernels::name_of(precision), kernels::name_of(direction),
                     direction == Direction::input_gradient && layer.input.accumulate ? ", added" : "");
}

// What measuring usually finds, as a rule that gives the same kernels and so the same rounding in every run.
bool own_usually_wins(const Convolution& layer, Direction direction, Precision precision) {
  const size_t pixels_a_thread = layer.output.shape.pixels() / omp_get_max_threads();
  const size_t filters = static_cast<size_t>(layer.input.shape.channels) * layer.output.shape.channels;
  const Window& window = layer.window;
  if (pixels_a_thread < 96) return false;  // too few to pay for transforming the filters
  // Winograd along both axes saves more than bf16 does.
  if (window.stride == 1 && window.height > 1 && window.width > 1) return true;
  if (precision != Precision::fp32) return false;
  if (window.height * window.width > 1) return window.stride == 1 || direction == Direction::weight_gradient;
  return direction == Direction::weight_gradient || window.stride > 1 || filters >= 512 * 1024 ||
         (direction == Direction::input_gradient && layer.input.accumulate);
}

// The best of a few runs each, in turn.
bool second_is_quicker(Pass& first, Pass& second) {
  std::array<std::chrono::steady_clock::duration, 2> best;
  best.fill(std::chrono::steady_clock::duration::max());
  for (int turn = 0; turn < 6; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    (turn % 2 == 0 ? first : second).run();
    best.at(turn % 2) = std::min(best.at(turn % 2), std::chrono::steady_clock::now() - start);
  }
  return best[1] < best[0];
}

std::unique_ptr<Pass> choose_pass(const Convolution& layer, Direction direction, Context& context) {
  const auto& [threads, precision, replayed, measure] = context.options;
  const auto make_own = find_own_pass(layer, direction);
  const auto make = [&, factors = precision](const std::string& algorithm) {
    if (algorithm == kOwn) return make_own(layer, direction, context.workspace);
    if (algorithm == kOneDnn) return make_onednn_pass(layer, direction, factors, context.workspace);
    throw std::invalid_argument(fmt::format("there is no convolution algorithm '{}'", algorithm));
  };
  if (make_own == nullptr) return make(kOneDnn);
  const auto name = name_of(layer, direction, precision);
  auto& choice = context.choices[name];
  if (!choice.empty()) return make(choice);
  if (replayed.contains(name) || replayed.contains("*")) {
    choice = replayed.at(replayed.contains(name) ? name : "*");
  } else {
    const bool wins = measure ? second_is_quicker(*make(kOneDnn), *make(kOwn))
                              : own_usually_wins(layer, direction, precision) ||
                                    onednn_allocates(layer, direction, precision);
    choice = wins ? kOwn : kOneDnn;
  }
  return make(choice);
}

void zero_where_inactive(float* gradient, const float* values, Share share) {
#pragma omp simd
  for (size_t index = share.begin; index < share.end; ++index)
    gradient[index] = values[index] > 0 ? gradient[index] : 0;
}

class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(const Convolution& layer, Context& context)
      : layer_(layer),
        forward_(choose_pass(layer, Direction::forward, context)),
        weight_gradient_(choose_pass(layer, Direction::weight_gradient, context)),
        input_gradient_(layer.input.gradient != nullptr
                            ? choose_pass(layer, Direction::input_gradient, context)
                            : nullptr) {}

  void forward(Mode /*mode*/) override { forward_->run(); }

  void backward() override {
    const auto& output = layer_.output;
    if (layer_.relu) {
      vectorized(output.shape.size(),
                 [&](Share share) { zero_where_inactive(output.gradient, output.values, share); });
    }
    weight_gradient_->run();
    if (input_gradient_) input_gradient_->run();
  }

 private:
  Convolution layer_;
  std::unique_ptr<Pass> forward_;
  std::unique_ptr<Pass> weight_gradient_;
  std::unique_ptr<Pass> input_gradient_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Convolution& operation, Context& context) {
  return std::make_unique<ConvolutionKernel>(operation, context);
}

}  // namespace tare::kernels::cpu
