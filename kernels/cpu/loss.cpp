#include "kernels/cpu/kernels.hpp"

namespace tare::kernels::cpu {
namespace {

class LossKernel final : public Kernel {
 public:
  explicit LossKernel(const Loss& layer) : layer_(layer), softmax_(layer.logits.shape.images) {}

  void forward(Mode /*mode*/) override {
    const int classes = layer_.logits.shape.channels;
    double loss = 0;
    int right = 0;
    for (size_t image = 0; image < softmax_.size(); ++image) {
      const float* logits = layer_.logits.values + image * classes;
      const int label = layer_.labels[image];
      softmax_[image] = Softmax::of(logits, classes);
      if (label < 0) continue;
      loss += softmax_[image].loss(logits[label], classes, layer_.smoothing);
      right += softmax_[image].likeliest == label ? 1 : 0;
    }
    layer_.totals[0] = static_cast<float>(loss);
    layer_.totals[1] = static_cast<float>(right);
  }

  void backward() override {
    const size_t classes = layer_.logits.shape.channels;
    for (size_t image = 0; image < softmax_.size(); ++image) {
      const float* logits = layer_.logits.values + image * classes;
      const int label = layer_.labels[image];
      const float scale = label < 0 ? 0 : layer_.gradient_scale;
      write_gradient(layer_.logits, image * classes, classes, [&](size_t index) {
        return scale * softmax_[image].gradient(logits[index], static_cast<int>(index) == label,
                                                static_cast<int>(classes), layer_.smoothing);
      });
    }
  }

 private:
  Loss layer_;
  std::vector<Softmax> softmax_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Loss& operation, Context& /*context*/) {
  return std::make_unique<LossKernel>(operation);
}

}  // namespace tare::kernels::cpu
