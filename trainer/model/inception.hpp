#pragma once

#include "trainer/model/graph.hpp"

namespace tare::trainer {

// torchvision's, without the auxiliary head.
void inception3(Graph& graph, int classes);

}  // namespace tare::trainer
