#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/onednn_sequence.hpp"
#include "kernels/cpu/parallel.hpp"

namespace tare::kernels::cpu {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

struct Layouts {
  memory::desc input;
  memory::desc weights;
  memory::desc bias;
  memory::desc output;
};

struct Passes {
  dnnl::primitive_desc forward;
  dnnl::primitive_desc input_gradient;
  dnnl::primitive_desc weight_gradient;
};

memory::desc floats(const memory::dims& sizes, Tag tag) { return {sizes, memory::data_type::f32, tag}; }

memory::desc activations(Shape shape) {
  return floats({shape.images, shape.channels, shape.height, shape.width}, Tag::nhwc);
}

bool is_dense(const Convolution& layer) {
  const auto& window = layer.window;
  return window.height == layer.input.shape.height && window.width == layer.input.shape.width &&
         window.pad_height == 0 && window.pad_width == 0;
}

Layouts layouts_of(const Convolution& layer) {
  const Shape input = layer.input.shape;
  const int filters = layer.output.shape.channels;
  const auto bias = layer.bias.values != nullptr ? floats({filters}, Tag::x) : memory::desc();
  if (is_dense(layer)) {
    const memory::dim features = memory::dim{input.height} * input.width * input.channels;
    return {floats({input.images, features}, Tag::nc), floats({filters, features}, Tag::oi), bias,
            floats({input.images, filters}, Tag::nc)};
  }
  return {activations(input),
          floats({filters, input.channels, layer.window.height, layer.window.width}, Tag::ohwi), bias,
          activations(layer.output.shape)};
}

Passes passes_of(const Convolution& layer, const Layouts& layouts) {
  const auto& [input, plain_weights, bias, output] = layouts;
  const auto& engine = cpu_engine();
  const auto backward = OneDnnSequence::attributes();
  auto forward = OneDnnSequence::attributes();
  if (layer.relu) {
    dnnl::post_ops relu;
    relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    forward.set_post_ops(relu);
  }
  constexpr auto kTraining = dnnl::prop_kind::forward_training;
  // A dense layer uses each weight once an image, too seldom to pay for reordering them.
  if (is_dense(layer)) {
    const dnnl::inner_product_forward::primitive_desc hint(engine, kTraining, input, plain_weights, bias,
                                                           output, forward);
    return {hint,
            dnnl::inner_product_backward_data::primitive_desc(engine, input, plain_weights, output, hint,
                                                              backward),
            dnnl::inner_product_backward_weights::primitive_desc(engine, input, plain_weights, bias, output,
                                                                 hint, backward)};
  }
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  const auto weights = floats(plain_weights.get_dims(), Tag::any);
  const memory::dims strides{layer.window.stride, layer.window.stride};
  const memory::dims padding{layer.window.pad_height, layer.window.pad_width};
  const dnnl::convolution_forward::primitive_desc hint(engine, kTraining, kDirect, input, weights, bias,
                                                       output, strides, padding, padding, forward);
  return {hint,
          dnnl::convolution_backward_data::primitive_desc(engine, kDirect, input, weights, output, strides,
                                                          padding, padding, hint, backward),
          dnnl::convolution_backward_weights::primitive_desc(engine, kDirect, input, weights, bias, output,
                                                             strides, padding, padding, hint, backward)};
}

memory view(const memory::desc& layout, float* data) {
  return data != nullptr ? memory(layout, cpu_engine(), data) : memory();
}

TARE_VECTORIZED void zero_where_inactive(float* gradient, const float* values, Share share) {
#pragma omp simd
  for (size_t index = share.begin; index < share.end; ++index) {
    gradient[index] = values[index] > 0 ? gradient[index] : 0;
  }
}

// Activations stay NHWC from layer to layer. Weights are reordered to what each primitive prefers,
// since the flat buffers must look the same on ranks whose processors differ.
class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(const Convolution& layer, Workspace& workspace)
      : layer_(layer), forward_(workspace), input_gradient_(workspace), weight_gradient_(workspace) {
    const auto layouts = layouts_of(layer);
    const auto passes = passes_of(layer, layouts);
    const auto weights = view(layouts.weights, layer.weights.values);
    const auto input = view(layouts.input, layer.input.values);
    const auto output_gradient = view(layouts.output, layer.output.gradient);

    forward_.add(passes.forward,
                 {{DNNL_ARG_SRC, input},
                  {DNNL_ARG_WEIGHTS, forward_.in_layout(weights, passes.forward.weights_desc())},
                  {DNNL_ARG_BIAS, view(layouts.bias, layer.bias.values)},
                  {DNNL_ARG_DST, view(layouts.output, layer.output.values)}});

    if (const auto target = view(layouts.input, layer.input.gradient)) {
      const auto& pass = passes.input_gradient;
      const auto result = layer.input.accumulate ? input_gradient_.temporary(layouts.input) : target;
      input_gradient_.add(pass, {{DNNL_ARG_DIFF_DST, output_gradient},
                                 {DNNL_ARG_WEIGHTS, input_gradient_.in_layout(weights, pass.weights_desc())},
                                 {DNNL_ARG_DIFF_SRC, result}});
      if (result != target) input_gradient_.add_reorder(result, target, /*accumulate=*/true);
    }

    const auto target = view(layouts.weights, layer.weights.gradient);
    const auto preferred = passes.weight_gradient.diff_weights_desc();
    const auto result = preferred == layouts.weights ? target : weight_gradient_.temporary(preferred);
    weight_gradient_.add(passes.weight_gradient,
                         {{DNNL_ARG_SRC, input},
                          {DNNL_ARG_DIFF_DST, output_gradient},
                          {DNNL_ARG_DIFF_WEIGHTS, result},
                          {DNNL_ARG_DIFF_BIAS, view(layouts.bias, layer.bias.gradient)}});
    if (result != target) weight_gradient_.add_reorder(result, target);
  }

  void forward(Mode /*mode*/) override { forward_.run(); }

  void backward() override {
    const auto& output = layer_.output;
    if (layer_.relu) {
      in_parallel(output.shape.size(),
                  [&](Share share) { zero_where_inactive(output.gradient, output.values, share); });
    }
    weight_gradient_.run();
    input_gradient_.run();
  }

 private:
  Convolution layer_;
  OneDnnSequence forward_;
  OneDnnSequence input_gradient_;
  OneDnnSequence weight_gradient_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Convolution& operation, Workspace& workspace) {
  return std::make_unique<ConvolutionKernel>(operation, workspace);
}

}  // namespace tare::kernels::cpu
