#include "trainer/model/weight_layout.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "trainer/model/activation_layout.hpp"
#include "trainer/random.hpp"

namespace tare::trainer {
namespace {

WeightTensor per_channel(const Layer& layer, const std::string& suffix, double mean, double deviation = 0) {
  return {.name = layer.name + suffix,
          .shape = {layer.shape.channels, 1, 1, 1},
          .torch_shape = {static_cast<size_t>(layer.shape.channels)},
          .initial_mean = mean,
          .initial_deviation = deviation};
}

WeightTensor filters(const Graph& graph, const Layer& layer) {
  const Shape shape{layer.shape.channels, layer.window.height, layer.window.width,
                    graph.shape(layer.inputs[0]).channels};
  WeightTensor tensor{
      .name = layer.name + ".weight", .shape = shape, .initial_deviation = layer.weight_deviation};
  for (const int extent : {shape.images, shape.channels, shape.height, shape.width}) {
    tensor.torch_shape.push_back(extent);
  }
  if (layer.dense) tensor.torch_shape = {tensor.torch_shape[0], graph.fan_in(layer)};
  return tensor;
}

}  // namespace

size_t WeightLayout::offset_of(std::string_view name) const {
  const auto tensor = std::ranges::find(tensors, name, &WeightTensor::name);
  if (tensor == tensors.end()) throw std::logic_error("the model has no tensor " + std::string(name));
  return tensor->offset;
}

WeightLayout lay_out_weights(const Graph& graph) {
  WeightLayout layout;
  const auto append = [&](WeightTensor tensor) {
    tensor.offset = layout.size;
    layout.size += aligned(tensor.shape.size());
    layout.tensors.push_back(std::move(tensor));
  };
  for (const auto& layer : graph.layers()) {
    if (layer.kind == LayerKind::convolution) {
      append(filters(graph, layer));
      if (layer.bias) append(per_channel(layer, ".bias", layer.bias_mean, layer.bias_deviation));
    } else if (layer.kind == LayerKind::normalization) {
      append(per_channel(layer, ".weight", 1));
      append(per_channel(layer, ".bias", 0));
    }
  }
  for (const auto& tensor : layout.tensors) layout.parameters += tensor.shape.size();
  layout.trainable_size = layout.size;
  for (const auto& layer : graph.layers()) {
    if (layer.kind != LayerKind::normalization) continue;
    append(per_channel(layer, ".running_mean", 0));
    append(per_channel(layer, ".running_var", 1));
  }
  return layout;
}

void initialize_weights(const WeightLayout& layout, uint64_t seed, std::span<float> weights) {
  for (const auto& tensor : layout.tensors) {
    Random random(seed, Random::Purpose::weights, tensor.offset);
    const double width = std::sqrt(12.0) * tensor.initial_deviation;
    for (float& weight : weights.subspan(tensor.offset, tensor.shape.size())) {
      weight = static_cast<float>(tensor.initial_mean + width * (random.unit() - 0.5));
    }
  }
}

std::string first_not_finite(const WeightLayout& layout, std::span<const float> weights) {
  for (const auto& tensor : layout.tensors) {
    if (!std::ranges::all_of(weights.subspan(tensor.offset, tensor.shape.size()),
                             [](float value) { return std::isfinite(value); }))
      return tensor.name;
  }
  return "";
}

}  // namespace tare::trainer
