#include "trainer/workload.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <unistd.h>

#include "trainer/model/models.hpp"
#include "trainer/model/weight_file.hpp"

namespace tare::trainer {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultWarmup = 5;

Shape with_images(Shape shape, int64_t images) {
  shape.images = static_cast<int>(images);
  return shape;
}

void count_steps(Workload& workload) {
  const auto& options = workload.options;
  if (!options.epochs) {
    workload.timed_steps = options.steps;
    workload.warmup_steps = options.warmup.value_or(options.steps > 0 ? kDefaultWarmup : 0);
    return;
  }
  if (workload.is_synthetic()) throw std::invalid_argument("synthetic data has no epochs: give steps");
  const int64_t steps =
      workload.shard.steps_to_cover(int64_t{*options.epochs} * workload.training_data->shape().images);
  if (steps > kMostSteps) {
    throw std::invalid_argument(
        fmt::format("{} epochs are {} steps, past the limit of {}", *options.epochs, steps, kMostSteps));
  }
  workload.warmup_steps = options.warmup.value_or(std::min(kDefaultWarmup, static_cast<int>(steps) - 1));
  workload.timed_steps = static_cast<int>(steps) - workload.warmup_steps;
  if (workload.timed_steps < 1) {
    throw std::invalid_argument(fmt::format("{} epochs are {} steps, so a warm-up of {} leaves none to time",
                                            *options.epochs, steps, workload.warmup_steps));
  }
}

// Found out now, not after hours of training.
void check_outputs(const Options& options) {
  const auto same = [](const std::string& one, const std::string& other) {
    return !other.empty() &&
           fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
  };
  for (const auto& path : {options.save, options.log, fs::exists(options.kernels) ? "" : options.kernels}) {
    if (path.empty()) continue;
    const auto refuse = [&](std::string_view reason) {
      throw std::invalid_argument(fmt::format("cannot write {}: {}", path, reason));
    };
    if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) refuse(std::strerror(errno));
    if (fs::exists(path) && !fs::is_regular_file(path)) refuse("it is not a regular file");
    if (same(path, options.data)) refuse("it is the data set");
  }
  if (!options.log.empty() && (same(options.log, options.save) || same(options.log, options.init))) {
    throw std::invalid_argument("--log would overwrite the weights: give it a file of its own");
  }
}

}  // namespace

Workload resolve_workload(const Options& options, int rank, int ranks, const DatasetOpener& open) {
  const Model& model = find_model(options.model);
  const Sampler::Shard shard{rank, ranks, options.batch_size};
  const auto data = options.data == kSynthetic ? nullptr : open(options.data, Split::training);
  const auto optimizer = options.optimizer.value_or(model.optimizer);
  Workload workload{
      .options = options,
      .shard = shard,
      .graph = model.graph(with_images(data ? data->shape() : model.image, options.batch_size)),
      .training_data = data,
      .test_data = data && options.evaluate ? open(options.data, Split::test) : nullptr,
      .optimizer = optimizer,
      .learning_rate = options.learning_rate.value_or(optimizer == kernels::Optimizer::adam ? 0.001 : 0.01)};

  const int classes = workload.graph.classes();
  if (data) {
    check_labels(*data, classes);
  } else {
    workload.training_data =
        make_synthetic(with_images(model.image, shard.global_batch()), classes, options.seed);
  }
  if (workload.test_data) {
    check_labels(*workload.test_data, classes);
    if (with_images(workload.test_data->shape(), 1) != with_images(data->shape(), 1)) {
      throw std::invalid_argument(options.data + ": test and training images differ in size");
    }
  }
  count_steps(workload);
  if (workload.timed_steps == 0 && (!options.log.empty() || options.profile)) {
    throw std::invalid_argument("a run log or a profile needs at least one timed step");
  }
  if (!options.init.empty()) check_weight_file(options.init, lay_out_weights(workload.graph));
  if (rank == 0) check_outputs(options);
  return workload;
}

}  // namespace tare::trainer
