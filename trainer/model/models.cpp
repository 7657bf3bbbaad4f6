#include "trainer/model/models.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "trainer/model/inception.hpp"

namespace tare::trainer {
namespace {

void mnist_cnn(Graph& graph) {
  LayerId x = Graph::kInput;
  for (const int stage : {1, 2, 3}) {
    x = graph.convolution(fmt::format("conv{}", stage), x, 16 << stage, square(3, 1, 1));
    x = graph.max_pool(graph.relu(x), square(2, 2));
  }
  graph.dense("fc2", graph.relu(graph.dense("fc1", x, 256)), 10);
}

void alexnet(Graph& graph) {
  LayerId x = Graph::kInput;
  const auto convolve = [&](int index, int channels, Window window) {
    return graph.relu(graph.convolution(fmt::format("features.{}", index), x, channels, window));
  };
  x = graph.max_pool(convolve(0, 64, square(11, 4, 2)), square(3, 2));
  x = graph.max_pool(convolve(3, 192, square(5, 1, 2)), square(3, 2));
  x = convolve(6, 384, square(3, 1, 1));
  x = convolve(8, 256, square(3, 1, 1));
  x = graph.max_pool(convolve(10, 256, square(3, 1, 1)), square(3, 2));
  for (const char* name : {"classifier.1", "classifier.4"})
    x = graph.relu(graph.dense(name, graph.dropout(x), 4096));
  graph.dense("classifier.6", x, 1000);
}

void vgg16(Graph& graph) {
  LayerId x = Graph::kInput;
  int index = 0;  // torchvision counts each ReLU and pool too
  for (const auto& [channels, depth] : {std::pair{64, 2}, {128, 2}, {256, 3}, {512, 3}, {512, 3}}) {
    for (int count = 0; count < depth; ++count, index += 2) {
      x = graph.relu(graph.initialized(
          graph.convolution(fmt::format("features.{}", index), x, channels, square(3, 1, 1))));
    }
    x = graph.max_pool(x, square(2, 2));
    ++index;
  }
  const auto dense = [&](const char* name, int features) {
    return graph.initialized(graph.dense(name, x, features), 0.01);
  };
  for (const char* name : {"classifier.0", "classifier.3"}) x = graph.dropout(graph.relu(dense(name, 4096)));
  dense("classifier.6", 1000);
}

LayerId normalized(Graph& graph, const std::string& name, const std::string& normalization, LayerId input,
                   int channels, Window window) {
  return graph.normalization(normalization,
                             graph.initialized(graph.convolution(name, input, channels, window)));
}

// Version 1.5: the stride is on the 3x3 convolution.
LayerId bottleneck(Graph& graph, const std::string& name, LayerId input, int width, int stride) {
  const auto stage = [&](int index, LayerId x, int channels, Window window) {
    return normalized(graph, fmt::format("{}.conv{}", name, index), fmt::format("{}.bn{}", name, index), x,
                      channels, window);
  };
  LayerId x = graph.relu(stage(1, input, width, square(1)));
  x = graph.relu(stage(2, x, width, square(3, stride, 1)));
  x = stage(3, x, 4 * width, square(1));
  const LayerId shortcut = stride == 1 && graph.shape(input) == graph.shape(x)
                               ? input
                               : normalized(graph, name + ".downsample.0", name + ".downsample.1", input,
                                            4 * width, square(1, stride));
  return graph.relu(graph.add(x, shortcut));
}

void resnet50(Graph& graph) {
  LayerId x = normalized(graph, "conv1", "bn1", Graph::kInput, 64, square(7, 2, 3));
  x = graph.max_pool(graph.relu(x), square(3, 2, 1));
  int stage = 0;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int block = 0; block < blocks; ++block) {
      x = bottleneck(graph, fmt::format("layer{}.{}", stage + 1, block), x, 64 << stage,
                     stage > 0 && block == 0 ? 2 : 1);
    }
    ++stage;
  }
  graph.dense("fc", graph.global_average_pool(x), 1000);
}

constexpr std::array kModels{
    Model{"mnist-cnn", {1, 28, 28, 1}, kernels::Optimizer::adam, mnist_cnn},
    Model{"alexnet", {1, 224, 224, 3}, kernels::Optimizer::momentum, alexnet},
    Model{"vgg16", {1, 224, 224, 3}, kernels::Optimizer::momentum, vgg16},
    Model{"resnet50", {1, 224, 224, 3}, kernels::Optimizer::momentum, resnet50},
    Model{"inception3", {1, 299, 299, 3}, kernels::Optimizer::momentum, inception3},
};

bool same_parameters(const Graph& first, const Graph& second) {
  return std::ranges::equal(first.layers(), second.layers(), [&](const Layer& one, const Layer& other) {
    return one.kind != LayerKind::convolution || first.fan_in(one) == second.fan_in(other);
  });
}

}  // namespace

Graph Model::graph(Shape batch) const {
  Graph designed(image);
  define(designed);
  try {
    Graph result(batch);
    define(result);
    if (!same_parameters(result, designed)) throw std::invalid_argument("its weights do not fit them");
    return result;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(
        fmt::format("{} takes images of {}x{}x{} (channels, height, width), but the data has {}x{}x{}, and "
                    "{}. Its order must be (N, C, H, W)",
                    name, image.channels, image.height, image.width, batch.channels, batch.height,
                    batch.width, error.what()));
  }
}

std::span<const Model> models() { return kModels; }

const Model& find_model(std::string_view name) {
  const auto* model = std::ranges::find(kModels, name, &Model::name);
  if (model == kModels.end()) throw std::invalid_argument(fmt::format("there is no model '{}'", name));
  return *model;
}

}  // namespace tare::trainer
