#include "trainer/model/graph.hpp"

#include <cmath>
#include <stdexcept>

namespace tare::trainer {

LayerId Graph::append(Layer layer) {
  if (layer.shape.size() == 0) throw std::invalid_argument("they are too small");
  layers_.push_back(std::move(layer));
  return static_cast<LayerId>(layers_.size()) - 1;
}

LayerId Graph::convolution(const std::string& name, LayerId input, int channels, Window window) {
  Layer layer{.kind = LayerKind::convolution,
              .inputs = {input},
              .shape = window.slide_over(shape(input), channels),
              .name = name,
              .window = window,
              .bias = true};
  layer.weight_deviation = 1 / std::sqrt(3.0 * static_cast<double>(fan_in(layer)));
  return append(std::move(layer));
}

LayerId Graph::dense(const std::string& name, LayerId input, int features) {
  const LayerId id = convolution(name, input, features, {shape(input).height, shape(input).width});
  layers_[id].dense = true;
  return id;
}

LayerId Graph::normalized_convolution(const std::string& name, const std::string& normalization_name,
                                      LayerId input, int channels, Window window) {
  const LayerId id = convolution(name, input, channels, window);
  layers_[id].bias = false;
  layers_[id].weight_deviation = std::sqrt(2.0 / (channels * window.height * window.width));
  return append(
      {.kind = LayerKind::normalization, .inputs = {id}, .shape = shape(id), .name = normalization_name});
}

LayerId Graph::relu(LayerId input) {
  return append({.kind = LayerKind::relu, .inputs = {input}, .shape = shape(input)});
}

LayerId Graph::add(LayerId first, LayerId second) {
  if (shape(first) != shape(second)) throw std::logic_error("a model adds tensors of different shapes");
  return append({.kind = LayerKind::add, .inputs = {first, second}, .shape = shape(first)});
}

LayerId Graph::max_pool(LayerId input, Window window) {
  return append({.kind = LayerKind::max_pool,
                 .inputs = {input},
                 .shape = window.slide_over(shape(input), shape(input).channels),
                 .window = window});
}

LayerId Graph::global_average_pool(LayerId input) {
  return append({.kind = LayerKind::global_average_pool,
                 .inputs = {input},
                 .shape = {shape(input).images, 1, 1, shape(input).channels}});
}

size_t Graph::fan_in(const Layer& layer) const {
  return static_cast<size_t>(layer.window.height) * layer.window.width * shape(layer.inputs.at(0)).channels;
}

double Graph::training_flops() const {
  double flops = 0;
  for (const auto& layer : layers_) {
    if (layer.kind != LayerKind::convolution) continue;
    const int passes = layer.inputs[0] == kInput ? 2 : 3;  // images need no gradient
    flops += 2.0 * passes * static_cast<double>(layer.shape.size() * fan_in(layer));
  }
  return flops;
}

}  // namespace tare::trainer
