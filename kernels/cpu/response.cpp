#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

namespace tare::kernels::cpu {
namespace {

constexpr size_t kRadius = Response::kRadius;

// `padded` has kRadius zeros before and after the channels.
TARE_ELEMENT float sum_around(const float* padded, size_t channel) {
  float sum = 0;
#pragma GCC unroll 16
  for (size_t place = 0; place <= 2 * kRadius; ++place) sum += padded[channel + place];
  return sum;
}

class ResponseKernel final : public Kernel {
 public:
  explicit ResponseKernel(const ResponseNormalization& layer)
      : layer_(layer),
        channels_(layer.input.shape.channels),
        rows_(omp_get_max_threads(), std::vector<float>(2 * (channels_ + 2 * kRadius))) {}

  void forward(Mode /*mode*/) override {
    each_pixel([&](size_t start, const float* x, const float* squares, float* /*pulls*/) {
      float* y = layer_.output.values + start;
#pragma omp simd
      for (size_t c = 0; c < channels_; ++c) y[c] = x[c] * Response::of(sum_around(squares, c)).gain();
    });
  }

  void backward() override {
    each_pixel([&](size_t start, const float* x, const float* squares, float* pulls) {
      float* dy = layer_.output.gradient + start;
#pragma omp simd
      for (size_t c = 0; c < channels_; ++c) {
        const float base = Response::of(sum_around(squares, c)).base;
        pulls[kRadius + c] = Response{base}.pull(x[c], dy[c]);
        dy[c] *= Response{base}.gain();
      }
      write_gradient(layer_.input, start, channels_,
                     [=](size_t c) { return dy[c] + x[c] * sum_around(pulls, c); });
    });
  }

 private:
  template <typename Body>
  void each_pixel(const Body& body) {
    vectorized(layer_.input.shape.pixels(), [&](Share pixels) {
      float* squares = rows_[pixels.thread].data();
      for (size_t start = pixels.begin * channels_; start < pixels.end * channels_; start += channels_) {
        const float* x = layer_.input.values + start;
#pragma omp simd
        for (size_t c = 0; c < channels_; ++c) squares[kRadius + c] = x[c] * x[c];
        body(start, x, squares, squares + channels_ + 2 * kRadius);
      }
    });
  }

  ResponseNormalization layer_;
  size_t channels_;
  std::vector<std::vector<float>> rows_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const ResponseNormalization& operation, Context& /*context*/) {
  return std::make_unique<ResponseKernel>(operation);
}

}  // namespace tare::kernels::cpu
