#include <algorithm>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

// The operations that only pass values on: concatenation and dropout.
namespace tare::kernels::cpu {
namespace {

void split_gradient(const Concatenation& layer, Share pixels) {
  const float* dy = layer.output.gradient + pixels.begin * layer.output.shape.channels;
  for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
    for (const auto& input : layer.inputs) {
      write_gradient(input, pixel * input.shape.channels, input.shape.channels,
                     [dy](size_t c) { return dy[c]; });
      dy += input.shape.channels;
    }
  }
}

class ConcatenationKernel final : public Kernel {
 public:
  explicit ConcatenationKernel(Concatenation layer) : layer_(std::move(layer)) {}

  void forward(Mode /*mode*/) override {
    vectorized(layer_.output.shape.pixels(), [&](Share pixels) {
      float* y = layer_.output.values + pixels.begin * layer_.output.shape.channels;
      for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        for (const auto& input : layer_.inputs)
          y = std::copy_n(input.values + pixel * input.shape.channels, input.shape.channels, y);
      }
    });
  }

  void backward() override {
    vectorized(layer_.output.shape.pixels(), [&](Share pixels) { split_gradient(layer_, pixels); });
  }

 private:
  Concatenation layer_;
};

// The backward pass draws the mask again.
class DropoutKernel final : public Kernel {
 public:
  explicit DropoutKernel(const Dropout& layer) : layer_(layer) {}

  void forward(Mode mode) override {
    if (mode == Mode::training) ++step_;
    vectorized(layer_.output.shape.size(), [&](Share share) {
      for (size_t index = share.begin; index < share.end; ++index) {
        layer_.output.values[index] =
            layer_.input.values[index] * (mode == Mode::training ? factor(index) : 1);
      }
    });
  }

  void backward() override {
    vectorized(layer_.output.shape.size(), [&](Share share) {
      write_gradient(layer_.input, share.begin, share.end - share.begin, [&](size_t index) {
        return layer_.output.gradient[share.begin + index] * factor(share.begin + index);
      });
    });
  }

 private:
  [[nodiscard]] float factor(size_t index) const {
    return dropout_factor(layer_.probability, layer_.seed, step_, layer_.first_element + index);
  }

  Dropout layer_;
  uint64_t step_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Concatenation& operation, Context& /*context*/) {
  return std::make_unique<ConcatenationKernel>(operation);
}

std::unique_ptr<Kernel> make_kernel(const Dropout& operation, Context& /*context*/) {
  return std::make_unique<DropoutKernel>(operation);
}

}  // namespace tare::kernels::cpu
