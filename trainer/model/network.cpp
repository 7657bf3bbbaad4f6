#include "trainer/model/network.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "trainer/random.hpp"

namespace tare::trainer {

Network::Network(const Graph& graph, kernels::Backend& backend, const Weights& weights,
                 const Settings& settings)
    : settings_(settings),
      backend_(&backend),
      weights_(&weights),
      labels_(backend.allocate<int32_t>(graph.shape(Graph::kInput).images)),
      totals_(backend.allocate<float>(Totals().size())) {
  const auto stages = fuse(graph);
  const auto places = lay_out_activations(graph, stages, backend.traits());
  auto* arena = backend.allocate<float>(places.size);

  const auto output = [&](LayerId id) {
    return kernels::Tensor{.shape = graph.shape(id),
                           .values = arena + places.values.at(id),
                           .gradient = id == Graph::kInput ? nullptr : arena + places.gradients.at(id)};
  };
  // Kernels are made in the order of the backward pass, so the first to ask for a tensor begins its gradient.
  std::set<LayerId> begun;
  const auto input = [&](LayerId id) {
    auto tensor = output(id);
    tensor.accumulate = !begun.insert(id).second;
    return tensor;
  };

  feed_ = backend.feed({settings.pixels, output(Graph::kInput), labels_});
  const auto logits = input(stages.back().output);
  const auto scale = static_cast<float>(1.0 / logits.shape.images / settings.batches_summed);
  size_t final_from = weights.gradients.size();
  calls_.push_back(
      {backend.compile(kernels::Loss{logits, labels_, totals_, scale, settings.smoothing}), final_from});
  for (size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    const Layer& layer = graph.layers()[stage.layer];
    std::vector<kernels::Tensor> inputs(stage.inputs.size());
    std::ranges::transform(stage.inputs, inputs.begin(), input);
    if (!layer.name.empty()) final_from = weights.layout.offset_of(layer.name + ".weight");
    const auto fused = operation(layer, stage, inputs, output(stage.output));
    calls_.push_back({layer.dense && settings.compile_dense
                          ? settings.compile_dense(std::get<kernels::Convolution>(fused))
                          : backend.compile(fused),
                      final_from, places.replays[index]});
  }
  std::ranges::reverse(calls_);
}

kernels::Operation Network::operation(const Layer& layer, const Stage& stage,
                                      std::vector<kernels::Tensor> inputs, kernels::Tensor output) const {
  const auto input = inputs.at(0);
  const bool relu = stage.relu;
  const auto offset = [&](const char* suffix) { return weights_->layout.offset_of(layer.name + suffix); };
  const auto parameter = [&](const char* suffix) {
    return kernels::Parameter{&weights_->values[offset(suffix)], &weights_->gradients[offset(suffix)]};
  };
  switch (layer.kind) {
    case LayerKind::convolution:
      return kernels::Convolution{.input = input,
                                  .output = output,
                                  .window = layer.window,
                                  .weights = parameter(".weight"),
                                  .bias = layer.bias ? parameter(".bias") : kernels::Parameter{},
                                  .relu = relu};
    case LayerKind::normalization:
      return kernels::Normalization{.input = input,
                                    .output = output,
                                    .residual = inputs.size() > 1 ? inputs[1] : kernels::Tensor{},
                                    .scale = parameter(".weight"),
                                    .shift = parameter(".bias"),
                                    .running_mean = &weights_->values[offset(".running_mean")],
                                    .running_variance = &weights_->values[offset(".running_var")],
                                    .relu = relu,
                                    .epsilon = layer.epsilon};
    case LayerKind::max_pool: return kernels::MaxPool{input, output, layer.window, relu};
    case LayerKind::average_pool: return kernels::AveragePool{input, output, layer.window};
    case LayerKind::concatenation: return kernels::Concatenation{std::move(inputs), output};
    case LayerKind::padding:
      return kernels::Padding{input, output, layer.window.stride,
                              (output.shape.channels - input.shape.channels) / 2};
    case LayerKind::response_normalization: return kernels::ResponseNormalization{input, output};
    case LayerKind::dropout:
      return kernels::Dropout{input, output, settings_.dropout,
                              Random(settings_.seed, Random::Purpose::dropout, stage.layer).next(),
                              settings_.rank * output.shape.size()};
    default: throw std::logic_error("a layer that should have been fused has no kernel");
  }
}

}  // namespace tare::trainer
