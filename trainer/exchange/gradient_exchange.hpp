#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "trainer/exchange/world.hpp"

namespace tare::trainer {

// Sums the gradients over the ranks while the backward pass, which completes them from the end of the
// buffer to its start, goes on.
class GradientExchange {
 public:
  virtual ~GradientExchange() = default;
  virtual void completed_from(size_t offset) = 0;
  // Returns with every sum in place.
  virtual void wait() = 0;
};

std::unique_ptr<GradientExchange> make_allreduce(const World& world, kernels::Backend& backend,
                                                 float* gradients, size_t count);

}  // namespace tare::trainer
