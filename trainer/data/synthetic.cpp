#include <algorithm>

#include "trainer/data/dataset.hpp"
#include "trainer/random.hpp"

namespace tare::trainer {
namespace {

// Uniform noise. A sample depends on the seed and its number alone.
class SyntheticDataset final : public Dataset {
 public:
  SyntheticDataset(kernels::Shape shape, int classes, uint64_t seed)
      : shape_(shape), classes_(classes), seed_(seed) {}

  [[nodiscard]] kernels::Shape shape() const override { return shape_; }

  [[nodiscard]] int32_t label(size_t sample) const override {
    return static_cast<int32_t>(stream(sample).below(classes_));
  }

  void read(size_t sample, std::span<float> pixels) override {
    std::ranges::generate(pixels, [random = stream(sample)]() mutable { return random.unit(); });
  }

 private:
  [[nodiscard]] Random stream(size_t sample) const {
    return {seed_, Random::Purpose::synthetic_image, sample};
  }

  kernels::Shape shape_;
  int classes_;
  uint64_t seed_;
};

}  // namespace

std::unique_ptr<Dataset> make_synthetic(kernels::Shape shape, int classes, uint64_t seed) {
  return std::make_unique<SyntheticDataset>(shape, classes, seed);
}

}  // namespace tare::trainer
