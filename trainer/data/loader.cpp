#include "trainer/data/loader.hpp"

namespace tare::trainer {

Loader::Loader(Dataset& dataset, Sampler sampler, int64_t batches)
    : dataset_(&dataset), sampler_(std::move(sampler)) {
  if (batches == 0) return;
  fill(filled_++);
  worker_ = std::jthread([this, batches](const std::stop_token& stop) { work(stop, batches); });
}

void Loader::fill(int64_t step) {
  const size_t image_size = dataset_->shape().size() / dataset_->shape().images;
  Batch& batch = ring_.at(step % ring_.size());
  batch.images.resize(sampler_.batch_size() * image_size);
  batch.labels.resize(sampler_.batch_size());
  for (int slot = 0; slot < sampler_.batch_size(); ++slot) {
    const auto sample = sampler_.sample(step, slot);
    batch.labels[slot] = sample ? dataset_->label(*sample) : -1;
    if (sample) dataset_->read(*sample, std::span(batch.images).subspan(slot * image_size, image_size));
  }
}

void Loader::work(const std::stop_token& stop, int64_t batches) {
  std::unique_lock lock(mutex_);
  // The batch taken last is still in use.
  const auto has_room = [&] { return filled_ - taken_ + 1 < std::ssize(ring_); };
  while (filled_ < batches && !error_ && changed_.wait(lock, stop, has_room)) {
    lock.unlock();
    try {
      fill(filled_);
      lock.lock();
      ++filled_;
    } catch (...) {
      lock.lock();
      error_ = std::current_exception();
    }
    changed_.notify_all();
  }
}

const Batch& Loader::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return taken_ < filled_ || error_; });
  if (taken_ == filled_) std::rethrow_exception(error_);
  const Batch& batch = ring_.at(taken_++ % ring_.size());
  lock.unlock();
  changed_.notify_all();
  return batch;
}

}  // namespace tare::trainer
