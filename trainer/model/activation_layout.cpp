#include "trainer/model/activation_layout.hpp"

#include <algorithm>
#include <numeric>

namespace tare::trainer {
namespace {

// As kernels/operations.hpp promises.
bool backward_reads_input(LayerKind kind) {
  return kind == LayerKind::convolution || kind == LayerKind::normalization;
}
bool backward_reads_output(LayerKind kind, const Stage& stage) {
  return stage.relu && (kind == LayerKind::convolution || stage.residual);
}

}  // namespace

// Largest first, each into the lowest gap that it fits.
std::vector<size_t> pack(std::span<const Lifetime> buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t index) { return buffers[index].size; });
  std::vector<size_t> offsets(buffers.size());
  std::multimap<size_t, Lifetime> placed;
  for (const size_t index : order) {
    const Lifetime& buffer = buffers[index];
    size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (other.last < buffer.first || buffer.last < other.first) continue;
      if (offset + buffer.size <= start) break;
      offset = std::max(offset, start + other.size);
    }
    offsets[index] = offset;
    placed.emplace(offset, buffer);
  }
  return offsets;
}

ActivationLayout lay_out_activations(const Graph& graph, std::span<const Stage> stages) {
  enum class Part : uint8_t { values, gradient };
  std::map<std::pair<LayerId, Part>, Lifetime> lifetimes;
  const auto use = [&](LayerId tensor, Part part, int call) {
    if (tensor == Graph::kInput && part == Part::gradient) return;
    auto& lifetime =
        lifetimes.try_emplace({tensor, part}, Lifetime{aligned(graph.shape(tensor).size()), call, call})
            .first->second;
    lifetime.first = std::min(lifetime.first, call);
    lifetime.last = std::max(lifetime.last, call);
  };

  // Calls are numbered through the forward pass, the loss, and the backward pass.
  const int loss = static_cast<int>(stages.size());
  for (int forward = 0; forward < loss; ++forward) {
    const Stage& stage = stages[forward];
    const LayerKind kind = graph.layers()[stage.layer].kind;
    const int backward = 2 * loss - forward;
    for (const LayerId tensor : {stage.input, stage.output, stage.residual.value_or(stage.input)}) {
      use(tensor, Part::values, forward);
      use(tensor, Part::gradient, backward);
    }
    if (backward_reads_input(kind)) use(stage.input, Part::values, backward);
    if (backward_reads_output(kind, stage)) use(stage.output, Part::values, backward);
  }
  use(stages.back().output, Part::values, loss);
  use(stages.back().output, Part::gradient, loss);
  use(Graph::kInput, Part::values, 2 * loss);  // a synthetic batch serves every step

  std::vector<Lifetime> buffers;
  buffers.reserve(lifetimes.size());
  for (const auto& [key, lifetime] : lifetimes) buffers.push_back(lifetime);
  const auto offsets = pack(buffers);
  ActivationLayout layout;
  for (auto offset = offsets.begin(); const auto& [key, lifetime] : lifetimes) {
    (key.second == Part::values ? layout.values : layout.gradients)[key.first] = *offset;
    layout.size = std::max(layout.size, *offset++ + lifetime.size);
  }
  return layout;
}

}  // namespace tare::trainer
