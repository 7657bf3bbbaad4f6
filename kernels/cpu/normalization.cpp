#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

// oneDNN's normalisation cannot add a residual on CPUs, so this is tare's own: two passes over the
// tensor each way, the first to sum over each channel and the second to apply the result.
namespace tare::kernels::cpu {
namespace {

// Pixels summed in float before the sum moves on in double.
constexpr size_t kPixelsInFloat = 128;

// y = (x - mean) * gain + shift, and dx = (dy - offset - (x - mean) * slope) * gain.
struct Coefficients {
  std::vector<float> mean;
  std::vector<float> inverse_deviation;
  std::vector<float> gain;
  std::vector<float> offset;
  std::vector<float> slope;
};

// One thread's two sums for each channel: the first of every channel, then the second.
struct Sums {
  std::vector<float> recent;
  std::vector<double> total;

  void carry_after(size_t pixel, Share share) {
    if ((pixel + 1) % kPixelsInFloat != 0 && pixel + 1 != share.end) return;
    for (size_t index = 0; index < recent.size(); ++index) total[index] += std::exchange(recent[index], 0.0F);
  }
};

// Sums x - pivot and its square. The pivot, a value of the channel, keeps the variance from cancelling.
void sum_moments(const Tensor& input, Sums& sums, Share share) {
  const size_t channels = input.shape.channels;
  const float* pivot = input.values;
  float* sum = sums.recent.data();
  for (size_t pixel = share.begin; pixel < share.end; ++pixel) {
    const float* x = input.values + pixel * channels;
#pragma omp simd
    for (size_t c = 0; c < channels; ++c) {
      const float centred = x[c] - pivot[c];
      sum[c] += centred;
      sum[channels + c] += centred * centred;
    }
    sums.carry_after(pixel, share);
  }
}

void normalize(const Normalization& layer, const Coefficients& coefficients, Share share) {
  const size_t channels = layer.input.shape.channels;
  const float* mean = coefficients.mean.data();
  const float* gain = coefficients.gain.data();
  const float* shift = layer.shift.values;
  const float floor = layer.relu ? 0 : -std::numeric_limits<float>::infinity();
  for (size_t start = share.begin * channels; start < share.end * channels; start += channels) {
    const float* x = layer.input.values + start;
    float* y = layer.output.values + start;
    if (layer.residual.values != nullptr) {
      const float* residual = layer.residual.values + start;
#pragma omp simd
      for (size_t c = 0; c < channels; ++c) {
        const float value = (x[c] - mean[c]) * gain[c] + shift[c] + residual[c];
        y[c] = value < floor ? floor : value;
      }
    } else {
#pragma omp simd
      for (size_t c = 0; c < channels; ++c) {
        const float value = (x[c] - mean[c]) * gain[c] + shift[c];
        y[c] = value < floor ? floor : value;
      }
    }
  }
}

// Takes dy back through the ReLU, in place, and sums dy and dy * (x - mean).
void sum_gradients(const Normalization& layer, const Coefficients& coefficients, Sums& sums, Share share) {
  const size_t channels = layer.input.shape.channels;
  const float* mean = coefficients.mean.data();
  const float* gain = coefficients.gain.data();
  const float* shift = layer.shift.values;
  float* sum = sums.recent.data();
  for (size_t pixel = share.begin; pixel < share.end; ++pixel) {
    const float* x = layer.input.values + pixel * channels;
    float* dy = layer.output.gradient + pixel * channels;
    if (layer.relu && layer.residual.values != nullptr) {
      const float* y = layer.output.values + pixel * channels;
#pragma omp simd
      for (size_t c = 0; c < channels; ++c) dy[c] = y[c] > 0 ? dy[c] : 0;
    } else if (layer.relu) {
#pragma omp simd
      for (size_t c = 0; c < channels; ++c) dy[c] = (x[c] - mean[c]) * gain[c] + shift[c] > 0 ? dy[c] : 0;
    }
#pragma omp simd
    for (size_t c = 0; c < channels; ++c) {
      sum[c] += dy[c];
      sum[channels + c] += dy[c] * (x[c] - mean[c]);
    }
    sums.carry_after(pixel, share);
  }
}

void propagate(const Normalization& layer, const Coefficients& coefficients, Share share) {
  const size_t channels = layer.input.shape.channels;
  const float* mean = coefficients.mean.data();
  const float* gain = coefficients.gain.data();
  const float* offset = coefficients.offset.data();
  const float* slope = coefficients.slope.data();
  for (size_t start = share.begin * channels; start < share.end * channels; start += channels) {
    const float* x = layer.input.values + start;
    const float* dy = layer.output.gradient + start;
    write_gradient(layer.residual, start, channels, [=](size_t c) { return dy[c]; });
    write_gradient(layer.input, start, channels,
                   [=](size_t c) { return (dy[c] - offset[c] - (x[c] - mean[c]) * slope[c]) * gain[c]; });
  }
}

class NormalizationKernel final : public Kernel {
 public:
  explicit NormalizationKernel(const Normalization& layer)
      : layer_(layer),
        channels_(layer.input.shape.channels),
        pixels_(layer.input.shape.pixels()),
        sums_(omp_get_max_threads(),
              {std::vector<float>(2 * channels_), std::vector<double>(2 * channels_)}) {
    const std::vector<float> zeros(channels_);
    coefficients_ = {zeros, zeros, zeros, zeros, zeros};
  }

  void forward(Mode mode) override {
    if (mode == Mode::training) {
      use_batch_statistics();
    } else if (mode == Mode::inference) {
      for (size_t c = 0; c < channels_; ++c) use(c, layer_.running_mean[c], layer_.running_variance[c]);
    }
    vectorized(pixels_, [&](Share share) { normalize(layer_, coefficients_, share); });
  }

  void backward() override {
    vectorized(pixels_,
               [&](Share share) { sum_gradients(layer_, coefficients_, sums_[share.thread], share); });
    const auto count = static_cast<double>(pixels_);
    for (size_t c = 0; c < channels_; ++c) {
      const double inverse_deviation = coefficients_.inverse_deviation[c];
      const double shift_gradient = take_total(c);
      const double scale_gradient = take_total(channels_ + c) * inverse_deviation;
      layer_.shift.gradient[c] = static_cast<float>(shift_gradient);
      layer_.scale.gradient[c] = static_cast<float>(scale_gradient);
      coefficients_.offset[c] = static_cast<float>(shift_gradient / count);
      coefficients_.slope[c] = static_cast<float>(scale_gradient * inverse_deviation / count);
    }
    vectorized(pixels_, [&](Share share) { propagate(layer_, coefficients_, share); });
  }

 private:
  double take_total(size_t index) {
    double total = 0;
    for (auto& sums : sums_) total += std::exchange(sums.total[index], 0.0);
    return total;
  }

  void use(size_t channel, double mean, double variance) {
    const double inverse_deviation = 1 / std::sqrt(variance + layer_.epsilon);
    coefficients_.mean[channel] = static_cast<float>(mean);
    coefficients_.inverse_deviation[channel] = static_cast<float>(inverse_deviation);
    coefficients_.gain[channel] = static_cast<float>(inverse_deviation * layer_.scale.values[channel]);
  }

  void use_batch_statistics() {
    vectorized(pixels_, [&](Share share) { sum_moments(layer_.input, sums_[share.thread], share); });
    const auto count = static_cast<double>(pixels_);
    const auto follow = [](float& running, double value) {
      running += static_cast<float>(Normalization::kMomentum * (value - running));
    };
    for (size_t c = 0; c < channels_; ++c) {
      const double centred_mean = take_total(c) / count;
      const double variance = std::max(take_total(channels_ + c) / count - centred_mean * centred_mean, 0.0);
      const double mean = layer_.input.values[c] + centred_mean;
      use(c, mean, variance);
      follow(layer_.running_mean[c], mean);
      follow(layer_.running_variance[c], variance * count / std::max(count - 1, 1.0));
    }
  }

  Normalization layer_;
  size_t channels_;
  size_t pixels_;
  Coefficients coefficients_;
  std::vector<Sums> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Normalization& operation, Context& /*context*/) {
  return std::make_unique<NormalizationKernel>(operation);
}

}  // namespace tare::kernels::cpu
