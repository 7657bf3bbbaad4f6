#include "trainer/model/fusion.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tare::trainer {
namespace {

std::vector<int> count_consumers(const Graph& graph) {
  std::vector<int> consumers(graph.layers().size());
  for (const auto& layer : graph.layers()) {
    for (const LayerId input : layer.inputs) ++consumers[input];
  }
  return consumers;
}

}  // namespace

std::vector<Stage> fuse(const Graph& graph) {
  const auto& layers = graph.layers();
  const auto consumers = count_consumers(graph);
  std::vector<Stage> stages;
  for (LayerId id = Graph::kInput + 1; id < std::ssize(layers); ++id) {
    const Layer& layer = layers[id];
    const LayerId newest_input = std::ranges::max(layer.inputs);
    // Only a result that nobody else reads may be changed by fusing.
    Stage* producer = !stages.empty() && stages.back().output == newest_input && consumers[newest_input] == 1
                          ? &stages.back()
                          : nullptr;
    const LayerKind producer_kind = producer != nullptr ? layers[producer->layer].kind : LayerKind::input;

    if (layer.kind == LayerKind::relu) {
      if (producer_kind != LayerKind::convolution && producer_kind != LayerKind::normalization) {
        throw std::logic_error("a model has a ReLU that no kernel can absorb");
      }
      producer->relu = true;
      producer->output = id;
    } else if (layer.kind == LayerKind::add) {
      if (producer_kind != LayerKind::normalization || producer->relu || producer->inputs.size() > 1) {
        throw std::logic_error("a model has an add that does not follow a normalisation");
      }
      producer->inputs.push_back(std::ranges::min(layer.inputs));
      producer->output = id;
    } else {
      // ReLU and max-pool commute. After the pool it has fewer values to look at, and the
      // convolution's output need not be kept for the backward pass.
      const bool relu = layer.kind == LayerKind::max_pool && producer_kind == LayerKind::convolution &&
                        std::exchange(producer->relu, false);
      stages.push_back({.layer = id, .inputs = layer.inputs, .output = id, .relu = relu});
    }
  }
  return stages;
}

}  // namespace tare::trainer
