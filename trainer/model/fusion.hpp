#pragma once

#include "trainer/model/graph.hpp"

namespace tare::trainer {

// What one kernel computes: a layer, and the add and ReLU that it has absorbed.
struct Stage {
  LayerId layer;
  std::vector<LayerId> inputs;  // a normalisation's second is its residual
  LayerId output;
  bool relu = false;
};

// In the order of the forward pass.
std::vector<Stage> fuse(const Graph& graph);

}  // namespace tare::trainer
