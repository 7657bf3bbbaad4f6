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
  layer.weight_deviation = layer.bias_deviation = 1 / std::sqrt(3.0 * static_cast<double>(fan_in(layer)));
  return append(std::move(layer));
}

LayerId Graph::dense(const std::string& name, LayerId input, int features) {
  const LayerId id = convolution(name, input, features, {shape(input).height, shape(input).width});
  layers_[id].dense = true;
  return id;
}

LayerId Graph::initialized(LayerId convolution, std::optional<double> deviation, double bias) {
  Layer& layer = layers_.at(convolution);
  layer.weight_deviation =
      deviation.value_or(std::sqrt(2.0 / (layer.shape.channels * layer.window.height * layer.window.width)));
  layer.bias_deviation = 0;
  layer.bias_mean = bias;
  return convolution;
}

LayerId Graph::normalization(const std::string& name, LayerId convolution, float epsilon) {
  layers_.at(convolution).bias = false;
  return append({.kind = LayerKind::normalization,
                 .inputs = {convolution},
                 .shape = shape(convolution),
                 .name = name,
                 .epsilon = epsilon});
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

LayerId Graph::average_pool(LayerId input, Window window) {
  const LayerId id = max_pool(input, window);
  layers_[id].kind = LayerKind::average_pool;
  return id;
}

LayerId Graph::global_average_pool(LayerId input) {
  return average_pool(input, {shape(input).height, shape(input).width});
}

LayerId Graph::concatenation(std::vector<LayerId> inputs) {
  Shape joined = shape(inputs.at(0));
  joined.channels = 0;
  for (const LayerId input : inputs) {
    if (shape(input).pixels() != joined.pixels())
      throw std::logic_error("a model joins images of different sizes");
    joined.channels += shape(input).channels;
  }
  return append({.kind = LayerKind::concatenation, .inputs = std::move(inputs), .shape = joined});
}

LayerId Graph::padding(LayerId input, int channels, int stride, int overhang) {
  const Window window{.stride = stride, .overhang = overhang};
  return append({.kind = LayerKind::padding,
                 .inputs = {input},
                 .shape = window.slide_over(shape(input), channels),
                 .window = window});
}

LayerId Graph::response_normalization(LayerId input) {
  return append({.kind = LayerKind::response_normalization, .inputs = {input}, .shape = shape(input)});
}

LayerId Graph::dropout(LayerId input) {
  return append({.kind = LayerKind::dropout, .inputs = {input}, .shape = shape(input)});
}

size_t Graph::fan_in(const Layer& layer) const {
  return static_cast<size_t>(layer.window.height) * layer.window.width * shape(layer.inputs.at(0)).channels;
}

double Graph::training_flops(const Layer& layer) const {
  if (layer.kind != LayerKind::convolution) return 0;
  const int passes = layer.inputs[0] == kInput ? 2 : 3;  // images need no gradient
  return 2.0 * passes * static_cast<double>(layer.shape.size() * fan_in(layer));
}

double Graph::forward_flops() const {
  double flops = 0;
  for (const auto& layer : layers_) {
    if (layer.kind == LayerKind::convolution)
      flops += 2 * static_cast<double>(layer.shape.size() * fan_in(layer));
  }
  return flops;
}

double Graph::training_flops() const {
  double flops = 0;
  for (const auto& layer : layers_) flops += training_flops(layer);
  return flops;
}

}  // namespace tare::trainer
