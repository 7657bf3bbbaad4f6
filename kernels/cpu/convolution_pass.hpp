#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cpu/memory.hpp"

namespace tare::kernels::cpu {

// One of a convolution's three computations, by one algorithm. The gradients take the output's
// gradient as it is: the ReLU has been dealt with.
class Pass {
 public:
  enum class Kind : uint8_t { forward, input_gradient, weight_gradient };

  virtual ~Pass() = default;
  virtual void run() = 0;
};

std::unique_ptr<Pass> make_onednn_pass(const Convolution& layer, Pass::Kind kind, Precision precision,
                                       Workspace& workspace);

// Whether tare's own kernels take this shape.
bool fits_winograd(const Convolution& layer);
std::unique_ptr<Pass> make_winograd_pass(const Convolution& layer, Pass::Kind kind, Workspace& workspace);

// Of tare's own matrix product, on all threads, with its operands in the first cache.
double measure_peak_flops();

inline bool is_dense(const Convolution& layer) {
  const auto& window = layer.window;
  return window.height == layer.input.shape.height && window.width == layer.input.shape.width &&
         window.pad_height == 0 && window.pad_width == 0;
}

}  // namespace tare::kernels::cpu
