#include "trainer/data/dataset.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace tare::trainer {

std::unique_ptr<Dataset> open_dataset(const std::filesystem::path& path, Split split) try {
  if (!std::filesystem::exists(path)) throw std::runtime_error("no such file or folder");
  return std::filesystem::is_directory(path) ? open_idx(path, split) : open_hdf5_dataset(path, split);
} catch (const std::exception& error) {
  throw std::invalid_argument(fmt::format("data set {}: {}", path.string(), error.what()));
}

kernels::Shape checked_shape(size_t samples, size_t height, size_t width, size_t channels) {
  constexpr size_t kMostSamples = 100'000'000;
  constexpr size_t kLongestSide = 4096;
  const auto within = [](size_t value, size_t limit) { return value >= 1 && value <= limit; };
  if (!within(samples, kMostSamples) || !within(height, kLongestSide) || !within(width, kLongestSide) ||
      !within(channels, kLongestSide)) {
    throw std::invalid_argument(
        fmt::format("it claims {} images of {}x{}x{}; tare takes 1 to {}, of up to {} a side", samples,
                    channels, height, width, kMostSamples, kLongestSide));
  }
  return {static_cast<int>(samples), static_cast<int>(height), static_cast<int>(width),
          static_cast<int>(channels)};
}

void check_labels(const Dataset& dataset, int classes) {
  for (int sample = 0; sample < dataset.shape().images; ++sample) {
    if (const int label = dataset.label(sample); label < 0 || label >= classes) {
      throw std::invalid_argument(fmt::format(
          "sample {} of the data has the label {}, but the model's are 0 to {}", sample, label, classes - 1));
    }
  }
}

}  // namespace tare::trainer
