#pragma once

#include <array>

#include "kernels/operations.hpp"

namespace tare::kernels::cpu {

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// An NHWC tensor with its padding, or every stride-th pixel of one.
struct Images {
  Images(float* values, Shape shape, int stride = 1, int pad_rows = 0, int pad_columns = 0)
      : data(values),
        height((shape.height - 1) / stride + 1),
        width((shape.width - 1) / stride + 1),
        top(pad_rows),
        left(pad_columns),
        channels(shape.channels),
        pixel_step(channels * stride),
        row_step(pixel_step * shape.width),
        image_step(shape.size() / shape.images) {}

  float* data;
  int height;
  int width;
  int top;
  int left;
  size_t channels;
  size_t pixel_step;
  size_t row_step;
  size_t image_step;
};

// Covers a batch of outputs with tiles of kHeight x kWidth.
template <int kHeight, int kWidth>
class Tiling {
 public:
  Tiling(int images, const Images& output)
      : down_((output.height + kHeight - 1) / kHeight),
        across_((output.width + kWidth - 1) / kWidth),
        images_(images) {}

  [[nodiscard]] size_t count() const { return size_t{images_} * down_ * across_; }

  // The kRows x kColumns pixels from a tile's corner on. Those outside the image are `outside`.
  template <int kRows, int kColumns>
  [[gnu::always_inline]] std::array<float*, size_t{kRows} * kColumns> pixels(const Images& images,
                                                                             size_t tile,
                                                                             float* outside) const {
    const auto strip = static_cast<uint32_t>(tile) / across_;
    const int top = static_cast<int>(strip % down_) * kHeight - images.top;
    const int left = static_cast<int>(static_cast<uint32_t>(tile) % across_) * kWidth - images.left;
    float* image = images.data + strip / down_ * images.image_step;
    std::array<float*, size_t{kRows} * kColumns> result;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        const auto y = static_cast<size_t>(
            top + row);  // NOLINT(bugprone-misplaced-widening-cast): a negative one is outside
        const auto x = static_cast<size_t>(left + column);  // NOLINT(bugprone-misplaced-widening-cast)
        const bool inside = y < static_cast<size_t>(images.height) && x < static_cast<size_t>(images.width);
        result[row * kColumns + column] =
            inside ? image + y * images.row_step + x * images.pixel_step : outside;
      }
    }
    return result;
  }

 private:
  uint32_t down_;
  uint32_t across_;
  uint32_t images_;
};

// Transformed tiles: for each point, a matrix with a row for each tile and a column for each channel.
struct Planes {
  size_t plane_step;
  size_t row_step;
  size_t panel;  // columns that lie together
  size_t panel_step;

  // Steps are odd numbers of cache lines, or they would all fall into the same sets of the cache.
  static Planes by_rows(size_t rows, size_t columns) {
    const size_t row = odd_lines(columns + 1);
    return {odd_lines(rows * row), row, columns, 0};
  }
  static Planes by_panels(size_t rows, size_t columns, size_t width) {
    return {odd_lines(rows * round_up(columns, width)), width, width, rows * width};
  }

 private:
  static size_t odd_lines(size_t floats) { return ((floats + 15) / 16 | 1) * 16; }
};

}  // namespace tare::kernels::cpu
