#include "trainer/model/resnet.hpp"

#include <utility>

#include <fmt/format.h>

namespace tare::trainer {
namespace {

struct Block {
  Graph* graph;
  std::string name;
  LayerId input;
  int width;
  int stride;

  [[nodiscard]] LayerId unit(int index, LayerId x, int channels, Window window) const {
    const LayerId sums = graph->convolution(fmt::format("{}conv{}", name, index), x, channels, window);
    return graph->normalization(fmt::format("{}bn{}", name, index), graph->initialized(sums));
  }

  // Adds the input, through a 1x1 convolution where its shape differs.
  [[nodiscard]] LayerId close(LayerId x) const {
    LayerId shortcut = input;
    if (stride > 1 || graph->shape(input) != graph->shape(x)) {
      shortcut =
          graph->convolution(name + "downsample.0", input, graph->shape(x).channels, square(1, stride));
      shortcut = graph->normalization(name + "downsample.1", graph->initialized(shortcut));
    }
    return graph->relu(graph->add(x, shortcut));
  }
};

LayerId basic(const Block& block) {
  const LayerId x = block.graph->relu(block.unit(1, block.input, block.width, square(3, block.stride, 1)));
  return block.close(block.unit(2, x, block.width, square(3, 1, 1)));
}

template <int kStridedUnit>
LayerId bottleneck(const Block& block) {
  const auto stride = [&](int unit) { return unit == kStridedUnit ? block.stride : 1; };
  LayerId x = block.graph->relu(block.unit(1, block.input, block.width, square(1, stride(1))));
  x = block.graph->relu(block.unit(2, x, block.width, square(3, stride(2), 1)));
  return block.close(block.unit(3, x, 4 * block.width, square(1)));
}

// The shortcut has no parameters: it skips pixels, and pads the channels with zeros.
LayerId zero_padded(const Block& block) {
  Graph& graph = *block.graph;
  LayerId shortcut = block.input;
  LayerId x = block.input;
  Window window = square(3, 1, 1);
  if (block.stride > 1) {
    shortcut = graph.padding(x, block.width, block.stride);
    window = halving_same(graph.shape(x));
    x = graph.padding(x, graph.shape(x).channels, 1, std::exchange(window.overhang, 0));
  }
  x = graph.relu(block.unit(1, x, block.width, window));
  return graph.relu(graph.add(block.unit(2, x, block.width, square(3, 1, 1)), shortcut));
}

LayerId stem(Graph& graph, int channels, Window window) {
  return graph.relu(Block{&graph}.unit(1, Graph::kInput, channels, window));
}

// Each stage halves the image and doubles the width.
void stages(Graph& graph, LayerId x, LayerId (*make)(const Block&), std::initializer_list<int> depths,
            int classes) {
  const int width = graph.shape(x).channels;
  for (int stage = 0; const int depth : depths) {
    for (int index = 0; index < depth; ++index) {
      x = make({&graph, fmt::format("layer{}.{}.", stage + 1, index), x, width << stage,
                stage > 0 && index == 0 ? 2 : 1});
    }
    ++stage;
  }
  graph.dense("fc", graph.global_average_pool(x), classes);
}

LayerId pooled_stem(Graph& graph) {
  return graph.max_pool(stem(graph, 64, square(7, 2, 3)), square(3, 2, 1));
}

}  // namespace

void resnet18(Graph& graph, int classes) { stages(graph, pooled_stem(graph), basic, {2, 2, 2, 2}, classes); }
void resnet50(Graph& graph, int classes) {
  stages(graph, pooled_stem(graph), bottleneck<2>, {3, 4, 6, 3}, classes);
}
void resnet101(Graph& graph, int classes) {
  stages(graph, pooled_stem(graph), bottleneck<2>, {3, 4, 23, 3}, classes);
}
void resnet152(Graph& graph, int classes) {
  stages(graph, pooled_stem(graph), bottleneck<2>, {3, 8, 36, 3}, classes);
}

void tf_resnet50(Graph& graph, int classes) {
  const LayerId x = stem(graph, 64, square(7, 2, 3));
  stages(graph, graph.max_pool(x, halving_same(graph.shape(x))), bottleneck<1>, {3, 4, 6, 3}, classes);
}

void tf_resnet56(Graph& graph, int classes) {
  // This stem alone has no ReLU.
  stages(graph, Block{&graph}.unit(1, Graph::kInput, 16, square(3, 1, 1)), zero_padded, {9, 9, 9}, classes);
}

}  // namespace tare::trainer
