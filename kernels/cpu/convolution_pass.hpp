#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cpu/memory.hpp"
#include "kernels/describe.hpp"

namespace tare::kernels::cpu {

// One of a convolution's three computations, by one algorithm. The gradients take the output's
// gradient as it is: the ReLU has been dealt with.
class Pass {
 public:
  virtual ~Pass() = default;
  virtual void run() = 0;
};

std::unique_ptr<Pass> make_onednn_pass(const Convolution& layer, Direction direction, Precision precision,
                                       Workspace& workspace);

// Whether oneDNN has no kernel for this pass, and falls back on its general matrix product. That takes memory
// for its packed factors in every call.
bool onednn_allocates(const Convolution& layer, Direction direction, Precision precision);

// What makes tare's own kernel for this pass. Null if there is none for its shape.
using PassMaker = std::unique_ptr<Pass> (*)(const Convolution&, Direction, Workspace&);
PassMaker find_own_pass(const Convolution& layer, Direction direction);

// Of tare's own matrix product, on all threads, with its operands in the first cache.
double measure_peak_flops();

}  // namespace tare::kernels::cpu
