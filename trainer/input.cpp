#include "trainer/input.hpp"

#include <cmath>

namespace tare::trainer {

std::span<std::byte> room_for_batches(const Workload& workload, kernels::Backend& backend) {
  return backend.allocate_host<std::byte>(Loader::kRingSize * workload.shard.batch_size *
                                          workload.training_data->image_bytes());
}

std::unique_ptr<Loader> load_training_data(const Workload& workload, kernels::Backend& backend) {
  auto& data = *workload.training_data;
  const int64_t passes = workload.options.accumulate;
  const Loader::Range batches{passes * workload.resumed.steps,
                              passes * (workload.resumed.steps + workload.steps())};
  return std::make_unique<Loader>(data, Sampler(data.shape().images, workload.shard, workload.options.seed),
                                  workload.is_synthetic() ? Loader::Range{0, 1} : batches,
                                  workload.input_threads, room_for_batches(workload, backend));
}

StepRecord time_input(const Workload& workload, const World& world, kernels::Backend& backend,
                      Loader& loader) {
  const auto timeline = backend.timeline(1 + workload.steps());
  world.barrier();
  StepRecord record{.began = std::chrono::system_clock::now()};
  timeline->mark();
  for (int step = 0; step < workload.steps(); ++step) {
    for (int pass = 0; pass < workload.options.accumulate; ++pass) loader.next();
    timeline->mark();
  }
  const auto marks = timeline->seconds();
  for (size_t step = 1; step < marks.size(); ++step) record.phases.push_back({marks[step] - marks[step - 1]});
  record.losses.resize(record.phases.size(), NAN);
  record.sent_bytes.resize(record.phases.size());
  return record;
}

}  // namespace tare::trainer
