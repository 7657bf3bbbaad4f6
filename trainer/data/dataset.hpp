#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "kernels/operations.hpp"

namespace tare::trainer {

// Opening one reads little more than its labels. Bad data throws std::invalid_argument.
class Dataset {
 public:
  virtual ~Dataset() = default;
  // `images` is the number of samples.
  [[nodiscard]] virtual kernels::Shape shape() const = 0;
  [[nodiscard]] virtual int32_t label(size_t sample) const = 0;
  // Rows, columns, then channels. One thread at a time.
  virtual void read(size_t sample, std::span<float> pixels) = 0;
};

enum class Split : uint8_t { training, test };

// The kind of data is recognised from the path. Null for a test split that the data does not have.
std::unique_ptr<Dataset> open_dataset(const std::filesystem::path& path, Split split);
std::unique_ptr<Dataset> open_idx(const std::filesystem::path& folder, Split split);
std::unique_ptr<Dataset> open_hdf5_dataset(const std::filesystem::path& path, Split split);
std::unique_ptr<Dataset> make_synthetic(kernels::Shape shape, int classes, uint64_t seed);

// Refuses sizes that are empty or far past any real data set's.
kernels::Shape checked_shape(size_t samples, size_t height, size_t width, size_t channels);

void check_labels(const Dataset& dataset, int classes);

}  // namespace tare::trainer
