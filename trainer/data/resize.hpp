#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/data/geometry.hpp"

namespace tare::trainer {

// Red, green, blue and a spare byte a pixel.
struct Picture {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> pixels;
};

// Scales the crop to side x side RGB pixels, with a triangle filter that widens as it shrinks, as Pillow's
// does.
void resize(const Picture& picture, const Crop& crop, int side, std::span<uint8_t> target);

}  // namespace tare::trainer
