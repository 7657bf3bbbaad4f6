#include "kernels/backend.hpp"
#include "tests/kernels/reference.hpp"
#include "tests/support/support.hpp"

// Holds a back end against the reference loops, through its interface alone.
namespace tare::test {
namespace {

using namespace kernels;
using reference::Values;

// Values on the device, with a guard behind them that shows a write past their end.
class Buffer {
 public:
  Buffer(Backend& backend, std::vector<float> values)
      : backend_(&backend), initial_(values.begin(), values.end()) {
    values.insert(values.end(), kGuardSize, kGuard);
    device_ = backend.allocate<float>(values.size());
    backend.upload(device_, std::as_bytes(std::span(values)));
  }

  [[nodiscard]] float* device() const { return device_; }
  [[nodiscard]] const Values& initial() const { return initial_; }

  // As the planner may, where the backward pass has no right to them.
  void spoil() const {
    const std::vector<float> rubbish(initial_.size(), NAN);
    backend_->upload(device_, std::as_bytes(std::span(rubbish)));
  }

  void check(const char* what, Values expected, bool added_to_initial = false) const {
    std::vector<float> actual(initial_.size() + kGuardSize);
    backend_->download(std::as_writable_bytes(std::span(actual)), device_);
    backend_->finish();
    BOOST_TEST_REQUIRE(expected.size() == initial_.size());
    double largest = 1;
    for (size_t index = 0; index < expected.size(); ++index) {
      if (added_to_initial) expected[index] += initial_[index];
      largest = std::max(largest, std::abs(expected[index]));
    }
    size_t wrong = 0;
    for (size_t index = 0; index < expected.size(); ++index) {
      wrong += std::abs(actual[index] - expected[index]) <= kTolerance * largest ? 0 : 1;
    }
    BOOST_TEST(wrong == 0U, what << ": " << wrong << " of " << expected.size() << " values are wrong");
    BOOST_TEST(std::count(actual.end() - kGuardSize, actual.end(), kGuard) == kGuardSize,
               what << " overran its buffer");
  }

 private:
  static constexpr double kTolerance = 2e-5;
  static constexpr int kGuardSize = 32;
  static constexpr float kGuard = 12345;

  Backend* backend_;
  Values initial_;
  float* device_;
};

struct Operand {
  Shape shape;
  Buffer values;
  Buffer gradient;
  bool accumulate;

  [[nodiscard]] Tensor tensor() const { return {shape, values.device(), gradient.device(), accumulate}; }
  [[nodiscard]] Parameter parameter() const { return {values.device(), gradient.device()}; }
};

struct Bench : Dice {
  // Each case has its own back end, with 1 to 4 threads.
  template <typename Case>
  void repeat(int count, Case one) {
    for (int index = 0; index < count; ++index) {
      backend = make_cpu_backend(1 + index % 4);
      BOOST_TEST_CONTEXT("case " << index) { one(index); }
    }
  }

  Operand operand(Shape shape, float mean = 0, float deviation = 1) {
    return {shape, Buffer(*backend, normal(shape.size(), mean, deviation)),
            Buffer(*backend, normal(shape.size())), toss()};
  }

  Shape odd_shape(int smallest_side) {
    const int channels = toss() ? between(1, 37) : 16 * between(1, 5);
    return {between(1, 5), between(smallest_side, 13), between(smallest_side, 13), channels};
  }

  std::unique_ptr<Backend> backend;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(conformance_test, Bench)

BOOST_AUTO_TEST_CASE(reference_convolution_by_hand) {
  const auto result =
      reference::convolution({1, 2, 2, 1}, {1, 2}, {1, 2, 3, 4}, {10, -1}, {0.5}, false, {1, 2});
  BOOST_TEST(result.output == (Values{8.5, 26.5}));
  BOOST_TEST(result.input_gradient == (Values{10, -1, 20, -2}));
  BOOST_TEST(result.weight_gradient == (Values{7, 10}));
  BOOST_TEST(result.bias_gradient == (Values{3}));
}

BOOST_AUTO_TEST_CASE(convolution) {
  const std::vector<Window> windows{{1, 1, 1, 0, 0}, {1, 1, 2, 0, 0}, {3, 3, 1, 1, 1},
                                    {3, 3, 2, 1, 1}, {3, 3, 1, 0, 0}, {7, 7, 2, 3, 3},
                                    {5, 5, 1, 2, 2}, {1, 7, 1, 0, 3}, {2, 3, 3, 0, 1}};
  repeat(120, [&](int index) {
    const auto input = operand(odd_shape(3));
    const bool dense = index % 10 == 9;
    const Window window = dense ? Window{input.shape.height, input.shape.width} : windows.at(index % 10);
    const int filters = odd_shape(1).channels;
    const auto output = operand(window.slide_over(input.shape, filters));
    const auto weights = operand({filters, window.height, window.width, input.shape.channels});
    const auto bias = operand({1, 1, 1, filters});
    const bool has_bias = toss();
    const bool relu = toss();
    const auto expected = reference::convolution(
        input.shape, window, input.values.initial(), weights.values.initial(),
        has_bias ? bias.values.initial() : Values(filters), relu, output.gradient.initial());
    const auto kernel =
        backend->compile(Convolution{input.tensor(), output.tensor(), window, weights.parameter(),
                                     has_bias ? bias.parameter() : Parameter{}, relu});
    kernel->forward(Mode::training);
    output.values.check("output", expected.output);
    if (!relu) output.values.spoil();
    kernel->backward();
    input.gradient.check("input gradient", expected.input_gradient, input.accumulate);
    weights.gradient.check("weight gradient", expected.weight_gradient);
    if (has_bias) bias.gradient.check("bias gradient", expected.bias_gradient);
  });
}

BOOST_AUTO_TEST_CASE(normalization) {
  repeat(80, [&](int index) {
    // A mean far from zero shows a variance that cancels.
    const auto input = operand(odd_shape(2), index % 3 == 0 ? 100 : 0);
    const Shape per_channel{1, 1, 1, input.shape.channels};
    const auto output = operand(input.shape);
    const auto residual = operand(input.shape);
    const auto scale = operand(per_channel);
    const auto shift = operand(per_channel);
    const auto mean = operand(per_channel);
    const auto variance = operand(per_channel, 2, 0.1F);
    const bool adds = toss();
    const bool relu = toss();
    const Values added = adds ? residual.values.initial() : Values(input.shape.size());
    auto expected = reference::normalization(input.values.initial(), scale.values.initial(),
                                             shift.values.initial(), added, relu, output.gradient.initial());
    const auto kernel = backend->compile(
        Normalization{input.tensor(), output.tensor(), adds ? residual.tensor() : Tensor{}, scale.parameter(),
                      shift.parameter(), mean.values.device(), variance.values.device(), relu});

    Values inferred = added;
    for (size_t i = 0; i < inferred.size(); ++i) {
      const auto of_channel = [&](const Operand& operand) {
        return operand.values.initial()[i % per_channel.size()];
      };
      inferred[i] += (input.values.initial()[i] - of_channel(mean)) / std::sqrt(of_channel(variance) + 1e-5) *
                         of_channel(scale) +
                     of_channel(shift);
      if (relu) inferred[i] = std::max(inferred[i], 0.0);
    }
    kernel->forward(Mode::inference);
    output.values.check("inference", inferred);

    kernel->forward(Mode::training);
    output.values.check("output", expected.output);
    for (size_t c = 0; c < per_channel.size(); ++c) {
      expected.mean[c] = 0.9 * mean.values.initial()[c] + 0.1 * expected.mean[c];
      expected.unbiased_variance[c] =
          0.9 * variance.values.initial()[c] + 0.1 * expected.unbiased_variance[c];
    }
    mean.values.check("running mean", expected.mean);
    variance.values.check("running variance", expected.unbiased_variance);
    residual.values.spoil();
    if (!adds || !relu) output.values.spoil();
    kernel->backward();
    input.gradient.check("input gradient", expected.input_gradient, input.accumulate);
    scale.gradient.check("scale gradient", expected.weight_gradient);
    shift.gradient.check("shift gradient", expected.bias_gradient);
    if (adds) residual.gradient.check("residual gradient", expected.residual_gradient, residual.accumulate);
  });
}

BOOST_AUTO_TEST_CASE(pooling) {
  const std::vector<Window> windows{{2, 2, 2, 0, 0}, {3, 3, 2, 1, 1}, {3, 3, 2, 0, 0}, {3, 3, 1, 1, 1}};
  repeat(80, [&](int index) {
    const bool average = index % 5 == 4;
    // Equal values show which of them wins.
    const auto input = index % 7 == 0 ? operand(odd_shape(3), 1e8F, 8) : operand(odd_shape(3), -0.5F);
    const Window window = average ? Window{input.shape.height, input.shape.width} : windows.at(index % 5);
    const auto output = operand(window.slide_over(input.shape, input.shape.channels));
    const bool relu = toss();
    const auto& x = input.values.initial();
    const auto& dy = output.gradient.initial();
    const auto expected = average ? reference::global_average_pool(input.shape, x, dy)
                                  : reference::max_pool(input.shape, window, x, relu, dy);
    const auto kernel = average ? backend->compile(GlobalAveragePool{input.tensor(), output.tensor()})
                                : backend->compile(MaxPool{input.tensor(), output.tensor(), window, relu});
    kernel->forward(Mode::training);
    output.values.check("output", expected.output);
    input.values.spoil();
    output.values.spoil();
    kernel->backward();
    input.gradient.check("input gradient", expected.input_gradient, input.accumulate);
  });
}

BOOST_AUTO_TEST_CASE(loss) {
  repeat(30, [&](int index) {
    // exp(100) overflows a float.
    const auto logits = operand({between(1, 9), 1, 1, between(2, 1001)}, index % 2 == 0 ? 100 : 0, 3);
    std::vector<int32_t> labels(logits.shape.images);
    for (auto& label : labels) label = between(0, 4) == 0 ? -1 : between(0, logits.shape.channels - 1);
    const auto& values = logits.values.initial();
    labels[0] = static_cast<int32_t>(
        std::max_element(values.begin(), values.begin() + logits.shape.channels) - values.begin());
    auto* device_labels = backend->allocate<int32_t>(labels.size());
    backend->upload(device_labels, std::as_bytes(std::span(labels)));
    const auto totals = operand({1, 1, 1, 2});
    const auto expected = reference::loss(values, labels, 0.25);
    const auto kernel = backend->compile(Loss{logits.tensor(), device_labels, totals.values.device(), 0.25F});
    kernel->forward(Mode::training);
    kernel->backward();
    totals.values.check("totals", expected.output);
    logits.gradient.check("gradient", expected.input_gradient, logits.accumulate);
  });
}

BOOST_AUTO_TEST_CASE(optimizers) {
  repeat(24, [&](int index) {
    const auto optimizer = static_cast<Optimizer>(index % 3);
    const auto weights = operand({1, 1, 1, between(1, 999)});
    const size_t count = weights.shape.size();
    const float rate = 0.1F;
    const float decay = toss() ? 0.05F : 0;
    auto* state = backend->allocate<float>(count * state_per_parameter(optimizer));
    Values expected = weights.values.initial();
    Values first(count);
    Values second(count);
    for (int step = 1; step <= 4; ++step) {
      const Buffer gradients(*backend, normal(count));
      backend->update(UpdateRule::at_step(step, optimizer, rate, decay),
                      {weights.values.device(), gradients.device(), state, count});
      for (size_t i = 0; i < count; ++i) {
        const double gradient = gradients.initial()[i] + decay * expected[i];
        first[i] = 0.9 * first[i] + (optimizer == Optimizer::adam ? 0.1 : 1) * gradient;
        second[i] = 0.999 * second[i] + 0.001 * gradient * gradient;
        const double adam = first[i] / (1 - std::pow(0.9, step)) /
                            (std::sqrt(second[i] / (1 - std::pow(0.999, step))) + 1e-8);
        expected[i] -= rate * (optimizer == Optimizer::sgd        ? gradient
                               : optimizer == Optimizer::momentum ? first[i]
                                                                  : adam);
      }
    }
    weights.values.check("weights", expected);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
