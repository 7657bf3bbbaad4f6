#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

// The fused layers that a back end implements. Pointers are into the back end's memory, and stay
// the same from step to step.
//
// A backward pass may overwrite the gradient of its output. Of the forward pass's values it may read
// only those that its operation names; the others' memory has been reused by then.
namespace tare::kernels {

// Activations are packed NHWC.
struct Shape {
  int images = 0;
  int height = 0;
  int width = 0;
  int channels = 0;

  [[nodiscard]] constexpr size_t pixels() const { return static_cast<size_t>(images) * height * width; }
  [[nodiscard]] constexpr size_t size() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;
};

struct Window {
  int height = 1;
  int width = 1;
  int stride = 1;
  int pad_height = 0;
  int pad_width = 0;
  int overhang = 0;  // of a pool: more padding below and to the right

  [[nodiscard]] Shape slide_over(Shape input, int channels) const {
    const auto places = [&](int extent, int size) {
      return extent < size ? 0 : (extent - size) / stride + 1;
    };
    return {input.images, places(input.height + 2 * pad_height + overhang, height),
            places(input.width + 2 * pad_width + overhang, width), channels};
  }
};

// Where a back end keeps activations in 16 bits, two lie in the room of each float.
struct Tensor {
  Shape shape;
  float* values = nullptr;
  float* gradient = nullptr;  // null where nobody needs it
  bool accumulate = false;    // of an input: add to its gradient, which another consumer has begun
};

struct Parameter {
  float* values = nullptr;
  float* gradient = nullptr;
};

// A pixel becomes pixel * scale + offset. Channels past the third count as the first three do.
struct PixelFormat {
  bool bytes = false;  // or floats
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{};

  [[nodiscard]] size_t size() const { return bytes ? 1 : sizeof(float); }
};

struct Input {
  PixelFormat format;
  Tensor images;
  int32_t* labels = nullptr;
};

// A dense layer is a convolution whose window covers its input.
// Backward reads the input, and with `relu` the output.
struct Convolution {
  Tensor input;
  Tensor output;
  Window window;
  Parameter weights;  // output channel, window row, window column, input channel
  Parameter bias;     // optional
  bool relu = false;

  [[nodiscard]] bool is_dense() const {
    return window.height == input.shape.height && window.width == input.shape.width &&
           window.pad_height == 0 && window.pad_width == 0;
  }
};

// Batch normalisation, plus an optional residual, then an optional ReLU.
// Backward reads the input, and with both `residual` and `relu` the output.
struct Normalization {
  static constexpr float kMomentum = 0.1F;

  Tensor input;
  Tensor output;
  Tensor residual;
  Parameter scale;
  Parameter shift;
  float* running_mean = nullptr;
  float* running_variance = nullptr;
  bool relu = false;
  float epsilon = 1e-5F;
};

// Of equal values the first wins.
struct MaxPool {
  Tensor input;
  Tensor output;
  Window window;
  bool relu = false;
};

// Padding counts as zeros.
struct AveragePool {
  Tensor input;
  Tensor output;
  Window window;
};

// Along the channels.
struct Concatenation {
  std::vector<Tensor> inputs;
  Tensor output;
};

// output(row, column, first_channel + c) = input(row * stride, column * stride, c), and zero elsewhere.
struct Padding {
  Tensor input;
  Tensor output;
  int stride = 1;
  int first_channel = 0;
};

// See `Response`. Backward reads the input.
struct ResponseNormalization {
  Tensor input;
  Tensor output;
};

// The mask follows from the step's pass, by `dropout_factor`.
struct Dropout {
  Tensor input;
  Tensor output;
  float probability = 0;
  uint64_t seed = 0;
  uint64_t first_element = 0;  // in the batch of all ranks
};

// Softmax and cross-entropy. Images with a negative label are padding, and count for nothing.
// Backward reads the logits.
struct Loss {
  Tensor logits;
  const int32_t* labels = nullptr;
  float* totals = nullptr;  // the sum of the losses, and the number of right answers
  float gradient_scale = 1;
  float smoothing = 0;
};

using Operation = std::variant<Convolution, Normalization, MaxPool, AveragePool, Concatenation, Padding,
                               ResponseNormalization, Dropout, Loss>;

}  // namespace tare::kernels
