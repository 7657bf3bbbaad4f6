#include <algorithm>

#include <mpi.h>

#include "trainer/exchange/gradient_exchange.hpp"

namespace tare::trainer {
namespace {

// Large enough for bandwidth to outweigh latency, small enough for the last one to be quick.
constexpr size_t kSmallestBucket = size_t{1} << 18;
constexpr size_t kMostBuckets = 32;

class NoExchange final : public GradientExchange {
 public:
  void completed_from(size_t /*offset*/) override {}
  void wait() override {}
};

class BucketedAllreduce final : public GradientExchange {
 public:
  BucketedAllreduce(kernels::Backend& backend, float* gradients, size_t count)
      : backend_(&backend),
        gradients_(gradients),
        count_(count),
        bucket_size_(std::max(kSmallestBucket, count / kMostBuckets + 1)),
        sent_from_(count) {
    requests_.reserve(kMostBuckets + 1);
  }

  void completed_from(size_t offset) override {
    if (sent_from_ - offset >= bucket_size_ || (offset == 0 && sent_from_ > 0)) {
      const auto bucket = backend_->lend(gradients_ + offset, sent_from_ - offset);
      MPI_Iallreduce(MPI_IN_PLACE, bucket.data(), static_cast<int>(bucket.size()), MPI_FLOAT, MPI_SUM,
                     MPI_COMM_WORLD, &requests_.emplace_back());
      sent_from_ = offset;
    }
    // MPI moves data only while it is being called.
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    backend_->take_back(gradients_, count_);
    requests_.clear();
    sent_from_ = count_;
  }

 private:
  kernels::Backend* backend_;
  float* gradients_;
  size_t count_;
  size_t bucket_size_;
  size_t sent_from_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::unique_ptr<GradientExchange> make_allreduce(const World& world, kernels::Backend& backend,
                                                 float* gradients, size_t count) {
  if (world.size() == 1) return std::make_unique<NoExchange>();
  return std::make_unique<BucketedAllreduce>(backend, gradients, count);
}

}  // namespace tare::trainer
