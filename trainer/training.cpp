#include "trainer/training.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/runlog/run_log.hpp"
#include "trainer/model/weight_file.hpp"

namespace tare::trainer {

Training::Training(const Workload& workload, const World& world, kernels::Backend& backend)
    : workload_(&workload),
      world_(&world),
      backend_(&backend),
      network_(workload.graph, backend,
               {world.rank(), world.size(), static_cast<float>(workload.options.dropout.value_or(0.5)),
                workload.options.seed}) {
  const auto& layout = network_.layout();
  exchange_ = make_allreduce(world, backend, network_.gradients(), layout.trainable_size);
  update_buffers_ = {
      .values = network_.weights(),
      .gradients = network_.gradients(),
      .state = backend.allocate<float>(layout.trainable_size * state_per_parameter(workload.optimizer)),
      .count = layout.trainable_size};
  if (world.rank() == 0) {
    const auto weights = backend.lend(network_.weights(), layout.size);
    if (workload.options.init.empty()) {
      initialize_weights(layout, workload.options.seed, weights);
    } else {
      batches_seen_ = load_weights(workload.options.init, layout, weights);
    }
    backend.take_back(network_.weights(), layout.size);
  }
  take_from_rank_zero(0);
}

void Training::take_from_rank_zero(size_t offset) {
  const size_t count = network_.layout().size - offset;
  world_->broadcast(backend_->lend(network_.weights() + offset, count));
  backend_->take_back(network_.weights() + offset, count);
}

std::unique_ptr<Loader> Training::load() const {
  auto& data = *workload_->training_data;
  return std::make_unique<Loader>(data,
                                  Sampler(data.shape().images, workload_->shard, workload_->options.seed),
                                  workload_->is_synthetic() ? 1 : workload_->steps());
}

StepRecord Training::train(Loader& loader, kernels::Timeline* profile) {
  const int steps = workload_->steps();
  const auto timeline = backend_->timeline(1 + runlog::kPhases.size() * steps);
  std::vector<Network::Totals> totals(steps);

  world_->barrier();
  StepRecord record{.began = std::chrono::system_clock::now()};
  timeline->mark();
  for (int step = 0; step < steps; ++step) {
    // Synthetic data is one batch that stays on the device, so that input costs nothing.
    if (step == 0 || !workload_->is_synthetic()) {
      const Batch& batch = loader.next();
      network_.set_batch(batch.images, batch.labels);
    }
    timeline->mark();
    if (profile != nullptr) profile->mark();
    network_.forward(kernels::Mode::training, totals[step], profile);
    timeline->mark();
    network_.backward([&](size_t offset) {
      exchange_->completed_from(offset);
      if (profile != nullptr) profile->mark();
    });
    timeline->mark();
    exchange_->wait();
    timeline->mark();
    backend_->update(kernels::UpdateRule::at_step(step + 1, workload_->optimizer,
                                                  static_cast<float>(workload_->learning_rate),
                                                  static_cast<float>(workload_->options.weight_decay)),
                     update_buffers_);
    timeline->mark();
  }
  backend_->finish();
  record.marks = timeline->seconds();
  batches_seen_ += steps;

  for (const auto& [loss, right] : totals) {
    if (!std::isfinite(loss)) {
      throw std::runtime_error(fmt::format("training diverged: the loss of step {} is {}. Lower --lr",
                                           record.losses.size() + 1, loss));
    }
    record.losses.push_back(static_cast<double>(loss) / workload_->shard.batch_size);
  }
  return record;
}

double Training::evaluate() {
  // Each rank has running statistics of its own. Rank 0's are the ones that are saved.
  take_from_rank_zero(network_.layout().trainable_size);
  auto& data = workload_->evaluation_data();
  const int samples = data.shape().images;
  std::vector<Network::Totals> totals(workload_->shard.steps_to_cover(samples));
  Loader loader(data, Sampler(samples, workload_->shard, std::nullopt), std::ssize(totals));
  for (auto& total : totals) {
    const Batch& batch = loader.next();
    network_.set_batch(batch.images, batch.labels);
    network_.forward(kernels::Mode::inference, total);
  }
  backend_->finish();
  double right = 0;
  for (const auto& total : totals) right += total[1];
  return world_->sum(right) / samples;
}

void Training::save(const std::filesystem::path& path) {
  const auto& layout = network_.layout();
  save_weights(path, layout, backend_->lend(network_.weights(), layout.size), batches_seen_);
  backend_->take_back(network_.weights(), layout.size);
}

}  // namespace tare::trainer
