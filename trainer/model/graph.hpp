#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/operations.hpp"

namespace tare::trainer {

using kernels::Shape;
using kernels::Window;

enum class LayerKind : uint8_t {
  input,
  convolution,
  normalization,
  relu,
  add,
  max_pool,
  average_pool,
  concatenation,
  padding,
  response_normalization,
  dropout
};

// An index into Graph::layers, which also names that layer's output.
using LayerId = int;

struct Layer {
  LayerKind kind;
  std::vector<LayerId> inputs;
  Shape shape;       // of the output
  std::string name;  // the prefix of its tensors in PyTorch's state_dict
  Window window;
  bool dense = false;
  bool bias = false;
  double weight_deviation = 0;  // of the initial weights
  double bias_deviation = 0;
  double bias_mean = 0;
  float epsilon = 1e-5F;
};

// A model as data: each layer follows its inputs, and the last one gives the logits.
class Graph {
 public:
  static constexpr LayerId kInput = 0;

  explicit Graph(Shape images) : layers_{{.kind = LayerKind::input, .shape = images}} {}

  // With a bias, initialised as torch.nn does.
  LayerId convolution(const std::string& name, LayerId input, int channels, Window window);
  LayerId dense(const std::string& name, LayerId input, int features);
  // Gives a convolution equal biases, and weights of this deviation or else of He's.
  LayerId initialized(LayerId convolution, std::optional<double> deviation = std::nullopt, double bias = 0);
  // Batch normalisation, which takes the place of the convolution's bias.
  LayerId normalization(const std::string& name, LayerId convolution, float epsilon = 1e-5F);
  LayerId relu(LayerId input);
  LayerId add(LayerId first, LayerId second);
  LayerId max_pool(LayerId input, Window window);
  LayerId average_pool(LayerId input, Window window);
  LayerId global_average_pool(LayerId input);
  LayerId concatenation(std::vector<LayerId> inputs);
  // Every `stride`th pixel, amid zeros: on both sides of the channels, and below and right of the image.
  LayerId padding(LayerId input, int channels, int stride, int overhang = 0);
  LayerId response_normalization(LayerId input);
  LayerId dropout(LayerId input);

  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] Shape shape(LayerId layer) const { return layers_.at(layer).shape; }
  [[nodiscard]] int classes() const { return layers_.back().shape.channels; }
  // The weights that one output of a convolution reads.
  [[nodiscard]] size_t fan_in(const Layer& layer) const;
  // Of one training step's direct convolutions, a multiply-add counting as two.
  [[nodiscard]] double training_flops(const Layer& layer) const;
  [[nodiscard]] double training_flops() const;
  [[nodiscard]] double forward_flops() const;

 private:
  LayerId append(Layer layer);

  std::vector<Layer> layers_;
};

constexpr Window square(int size, int stride = 1, int padding = 0) {
  return {size, size, stride, padding, padding};
}

// 3x3 with a stride of 2 under TensorFlow's SAME, which pads an even side at its end only.
constexpr Window halving_same(Shape input) { return {3, 3, 2, input.height % 2, input.width % 2, 1}; }

}  // namespace tare::trainer
