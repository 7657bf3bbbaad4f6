#pragma once

#include <cstdint>

namespace tare::trainer {

// SplitMix64. A stream is named by what it is for, so that its numbers depend on no other draw, on
// no rank or thread count, and on no standard library's distributions.
class Random {
 public:
  enum class Purpose : uint8_t { weights, synthetic_image, shuffle };

  Random(uint64_t seed, Purpose purpose, uint64_t index) : state_(seed) {
    state_ = next() + static_cast<uint64_t>(purpose);
    state_ = next() + index;
    state_ = next();
  }

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t below(uint64_t bound) { return next() % bound; }

  // In [0, 1).
  float unit() { return static_cast<float>(next() >> 40) * 0x1p-24F; }

 private:
  uint64_t state_;
};

}  // namespace tare::trainer
