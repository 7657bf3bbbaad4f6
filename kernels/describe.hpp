#pragma once

#include <fmt/format.h>

#include "kernels/operations.hpp"

namespace tare::kernels {

// Its shapes, as a choice of kernels names them.
inline std::string describe(const Convolution& layer) {
  const auto& [images, height, width, channels] = layer.input.shape;
  const Window& window = layer.window;
  return fmt::format("{}x{}x{}x{} to {} by {}x{}/{} padded {}x{}", images, height, width, channels,
                     layer.output.shape.channels, window.height, window.width, window.stride,
                     window.pad_height, window.pad_width);
}

}  // namespace tare::kernels
