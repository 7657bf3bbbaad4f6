#pragma once

#include <span>
#include <string_view>

#include "kernels/arithmetic.hpp"
#include "trainer/model/graph.hpp"

namespace tare::trainer {

struct Model {
  std::string_view name;
  Shape image;  // the size that it was designed for
  int classes;
  void (*define)(Graph&, int classes);
  kernels::Optimizer optimizer = kernels::Optimizer::momentum;

  // Any size of image will do that leaves the parameters as they are, as in PyTorch.
  [[nodiscard]] Graph graph(Shape batch, std::optional<int> other_classes = std::nullopt) const;
};

std::span<const Model> models();
const Model& find_model(std::string_view name);

}  // namespace tare::trainer
