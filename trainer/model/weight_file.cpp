#include "trainer/model/weight_file.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "analysis/runlog/hdf5_file.hpp"
#include "trainer/transpose.hpp"

namespace tare::trainer {
namespace {

// PyTorch keeps a counter beside each normalisation's statistics. Files need not have it.
constexpr std::string_view kCounter = ".num_batches_tracked";
constexpr std::string_view kLastStatistic = ".running_var";

size_t pixels(const WeightTensor& tensor) { return tensor.shape.pixels() / tensor.shape.images; }

HighFive::File open_checked(const std::filesystem::path& path, const WeightLayout& layout) try {
  auto file = runlog::open_hdf5(path);
  if (file.hasAttribute(kCheckpointHeader))
    throw std::runtime_error(
        "it is a checkpoint. Go on from it with --checkpoint; adding --save to that run writes its weights");
  const auto names = file.listObjectNames();
  std::set<std::string> unused(names.begin(), names.end());
  for (const auto& tensor : layout.tensors) {
    if (unused.erase(tensor.name) == 0) throw std::runtime_error("it lacks the tensor " + tensor.name);
    const auto dataset = file.getDataSet(tensor.name);
    if (dataset.getDimensions() != tensor.torch_shape) {
      throw std::runtime_error(fmt::format("{} has the shape {}, where the model needs {}", tensor.name,
                                           dataset.getDimensions(), tensor.torch_shape));
    }
    if (dataset.getDataType().getClass() != HighFive::DataTypeClass::Float) {
      throw std::runtime_error(tensor.name + " does not hold floating-point numbers");
    }
  }
  std::erase_if(unused, [](const std::string& name) { return name.ends_with(kCounter); });
  if (!unused.empty()) throw std::runtime_error("the model has no tensor " + *unused.begin());
  return file;
} catch (const std::exception& error) {
  throw std::invalid_argument(fmt::format("weights {}: {}", path.string(), error.what()));
}

}  // namespace

void check_weight_file(const std::filesystem::path& path, const WeightLayout& layout) {
  open_checked(path, layout);
}

int64_t load_weights(const std::filesystem::path& path, const WeightLayout& layout,
                     std::span<float> weights) {
  const auto file = open_checked(path, layout);
  std::vector<float> stored;
  for (const auto& tensor : layout.tensors) {
    stored.resize(tensor.shape.size());
    file.getDataSet(tensor.name).read_raw(stored.data());
    transpose_each(stored, tensor.shape.channels, pixels(tensor), weights.subspan(tensor.offset));
  }
  if (const auto name = first_not_finite(layout, weights); !name.empty())
    throw std::invalid_argument(
        fmt::format("weights {}: {} holds a NaN or an infinity", path.string(), name));
  for (const auto& name : file.listObjectNames()) {
    if (name.ends_with(kCounter)) return file.getDataSet(name).read<int64_t>();
  }
  return 0;
}

void save_weights(const std::filesystem::path& path, const WeightLayout& layout,
                  std::span<const float> weights, int64_t batches) {
  runlog::write_hdf5(path, [&](HighFive::File& file) {
    std::vector<float> stored;
    for (const auto& tensor : layout.tensors) {
      stored.resize(tensor.shape.size());
      transpose_each(weights.subspan(tensor.offset, stored.size()), pixels(tensor), tensor.shape.channels,
                     stored);
      file.createDataSet<float>(tensor.name, HighFive::DataSpace(tensor.torch_shape))
          .write_raw(stored.data());
      if (tensor.name.ends_with(kLastStatistic)) {
        file.createDataSet(tensor.name.substr(0, tensor.name.size() - kLastStatistic.size()).append(kCounter),
                           batches);
      }
    }
  });
}

}  // namespace tare::trainer
