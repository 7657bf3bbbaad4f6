#include "trainer/model/network.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "trainer/random.hpp"

namespace tare::trainer {

Network::Network(const Graph& graph, kernels::Backend& backend, const Settings& settings)
    : settings_(settings),
      backend_(&backend),
      layout_(lay_out_weights(graph)),
      weights_(backend.allocate<float>(layout_.size)),
      gradients_(backend.allocate<float>(layout_.trainable_size)),
      labels_(backend.allocate<int32_t>(graph.shape(Graph::kInput).images)),
      totals_(backend.allocate<float>(Totals().size())) {
  const auto stages = fuse(graph);
  const auto places = lay_out_activations(graph, stages);
  auto* arena = backend.allocate<float>(places.size);
  images_ = arena + places.values.at(Graph::kInput);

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

  const auto logits = input(stages.back().output);
  const auto scale = static_cast<float>(1.0 / logits.shape.images / settings.ranks);
  size_t final_from = layout_.trainable_size;
  calls_.push_back({backend.compile(kernels::Loss{logits, labels_, totals_, scale}), final_from});
  for (size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    const Layer& layer = graph.layers()[stage.layer];
    std::vector<kernels::Tensor> inputs(stage.inputs.size());
    std::ranges::transform(stage.inputs, inputs.begin(), input);
    if (!layer.name.empty()) final_from = layout_.offset_of(layer.name + ".weight");
    calls_.push_back({backend.compile(operation(layer, stage, inputs, output(stage.output))), final_from,
                      places.replays[index]});
  }
  std::ranges::reverse(calls_);
}

kernels::Operation Network::operation(const Layer& layer, const Stage& stage,
                                      std::vector<kernels::Tensor> inputs, kernels::Tensor output) const {
  const auto input = inputs.at(0);
  const bool relu = stage.relu;
  const auto offset = [&](const char* suffix) { return layout_.offset_of(layer.name + suffix); };
  const auto parameter = [&](const char* suffix) {
    return kernels::Parameter{weights_ + offset(suffix), gradients_ + offset(suffix)};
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
                                    .running_mean = weights_ + offset(".running_mean"),
                                    .running_variance = weights_ + offset(".running_var"),
                                    .relu = relu,
                                    .epsilon = layer.epsilon};
    case LayerKind::max_pool: return kernels::MaxPool{input, output, layer.window, relu};
    case LayerKind::average_pool: return kernels::AveragePool{input, output, layer.window};
    case LayerKind::concatenation: return kernels::Concatenation{std::move(inputs), output};
    case LayerKind::dropout:
      return kernels::Dropout{input, output, settings_.dropout,
                              Random(settings_.seed, Random::Purpose::dropout, stage.layer).next(),
                              settings_.rank * output.shape.size()};
    default: throw std::logic_error("a layer that should have been fused has no kernel");
  }
}

void Network::set_batch(std::span<const float> images, std::span<const int32_t> labels) {
  backend_->upload(images_, std::as_bytes(images));
  backend_->upload(labels_, std::as_bytes(labels));
}

void Network::forward(kernels::Mode mode, Totals& totals, kernels::Timeline* timeline) {
  for (const auto& call : calls_) {
    call.kernel->forward(mode);
    if (timeline != nullptr) timeline->mark();
  }
  backend_->download(std::as_writable_bytes(std::span(totals)), totals_);
}

}  // namespace tare::trainer
