#include <iostream>

#include <hwy/highway.h>

#include "kernels/backend.hpp"
#include "tests/kernels/reference.hpp"
#include "tests/support/support.hpp"

// Holds a back end against the reference loops, through its interface alone.
namespace tare::test {
namespace {

using namespace kernels;
using reference::Values;

constexpr double kDirect = 2e-5;
constexpr double kWinograd = 1e-4;
constexpr double kBf16 = 2e-2;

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

  [[nodiscard]] std::vector<float> current() const {
    std::vector<float> values(initial_.size() + kGuardSize);
    backend_->download(std::as_writable_bytes(std::span(values)), device_);
    backend_->finish();
    return values;
  }

  // The tolerance is a share of the largest value.
  void check(const char* what, Values expected, bool added_to_initial = false,
             double tolerance = kDirect) const {
    const auto actual = current();
    BOOST_TEST_REQUIRE(expected.size() == initial_.size());
    double largest = 1;
    for (size_t index = 0; index < expected.size(); ++index) {
      if (added_to_initial) expected[index] += initial_[index];
      largest = std::max(largest, std::abs(expected[index]));
    }
    size_t wrong = 0;
    for (size_t index = 0; index < expected.size(); ++index) {
      wrong += std::abs(actual[index] - expected[index]) <= tolerance * largest ? 0 : 1;
    }
    BOOST_TEST(wrong == 0U, what << ": " << wrong << " of " << expected.size() << " values are wrong");
    BOOST_TEST(std::count(actual.end() - kGuardSize, actual.end(), kGuard) == kGuardSize,
               what << " overran its buffer");
  }

 private:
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
  // Each case has its own back end, with 1 to 7 threads, on each instruction set of this machine in turn.
  template <typename Case>
  void repeat(int count, Case one) {
    const auto targets = hwy::SupportedAndGeneratedTargets();
    for (int index = 0; index < count; ++index) {
      const int64_t target = targets.at(index % targets.size());
      hwy::SetSupportedTargetsForTest(target);
      options.threads = 1 + index % 7;
      backend = make_cpu_backend(options);
      BOOST_TEST_CONTEXT("case " << index << " on " << hwy::TargetName(target)) { one(index); }
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  Operand operand(Shape shape, float mean = 0, float deviation = 1) {
    return {shape, Buffer(*backend, normal(shape.size(), mean, deviation)),
            Buffer(*backend, normal(shape.size())), toss()};
  }

  Shape odd_shape(int smallest_side) {
    const int channels = toss() ? between(1, 37) : 16 * between(1, 5);
    return {between(1, 5), between(smallest_side, 13), between(smallest_side, 13), channels};
  }

  void check_convolution(Shape shape, Window window, int filters, bool relu, double tolerance) {
    const auto input = operand(shape);
    const auto output = operand(window.slide_over(shape, filters));
    const auto weights = operand({filters, window.height, window.width, shape.channels});
    const auto bias = operand({1, 1, 1, filters});
    const bool has_bias = toss();
    const auto reference_with = [&](const Values& dy, bool rectified) {
      return reference::convolution(shape, window, input.values.initial(), weights.values.initial(),
                                    has_bias ? bias.values.initial() : Values(filters), rectified, dy);
    };
    const auto kernel =
        backend->compile(Convolution{input.tensor(), output.tensor(), window, weights.parameter(),
                                     has_bias ? bias.parameter() : Parameter{}, relu});
    kernel->forward(Mode::training);
    auto expected = reference_with(output.gradient.initial(), relu);
    output.values.check("output", expected.output, false, tolerance);
    if (relu) {
      // Rounding decides on which side of zero an output lands that is within the tolerance of it.
      auto dy = output.gradient.initial();
      std::ranges::transform(dy, output.values.current(), dy.begin(),
                             [](double gradient, float y) { return y > 0 ? gradient : 0; });
      expected = reference_with(dy, false);
    } else {
      output.values.spoil();
    }
    kernel->backward();
    input.gradient.check("input gradient", expected.input_gradient, input.accumulate, tolerance);
    weights.gradient.check("weight gradient", expected.weight_gradient, false, tolerance);
    if (has_bias) bias.gradient.check("bias gradient", expected.bias_gradient, false, tolerance);
  }

  void check_any_convolutions(int count, double tolerance) {
    const std::vector<Window> windows{{1, 1, 1, 0, 0}, {1, 1, 2, 0, 0}, {3, 3, 1, 1, 1},
                                      {3, 3, 2, 1, 1}, {3, 3, 1, 0, 0}, {7, 7, 2, 3, 3},
                                      {5, 5, 1, 2, 2}, {1, 7, 1, 0, 3}, {2, 3, 3, 0, 1}};
    repeat(count, [&](int index) {
      const Shape shape = odd_shape(3);
      const bool dense = index % 10 == 9;
      check_convolution(shape, dense ? Window{shape.height, shape.width} : windows.at(index % 10),
                        odd_shape(1).channels, toss(), tolerance);
    });
  }

  BackendOptions options{.choices = {{"*", "onednn"}}};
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

BOOST_AUTO_TEST_CASE(convolution) { check_any_convolutions(120, kDirect); }

BOOST_AUTO_TEST_CASE(convolution_in_bf16) {
  options.precision = Precision::bf16;
  const auto refusal = refusal_of([&] { make_cpu_backend(options); });
  if (contains(refusal, "no bf16 instructions")) {
    std::cerr << "convolution_in_bf16 is skipped, since " << refusal << '\n';
    return;
  }
  check_any_convolutions(40, kBf16);
}

BOOST_AUTO_TEST_CASE(own_convolutions) {
  const std::vector<Window> windows{{1, 1, 1, 0, 0}, {1, 1, 2, 0, 0}, {3, 3, 1, 1, 1}, {3, 3, 1, 0, 0},
                                    {3, 3, 1, 2, 1}, {5, 5, 1, 2, 2}, {1, 7, 1, 0, 3}, {7, 1, 1, 3, 0},
                                    {1, 3, 1, 0, 1}, {3, 1, 1, 1, 0}, {3, 3, 2, 1, 1}};
  options.choices = {{"*", "own"}};
  repeat(231, [&](int index) {
    // Some have many blocks of tiles, and some more filters than a thread keeps sums for.
    const Shape shape = index % 10 == 0
                            ? Shape{3, between(30, 40), 37, 16}
                            : Shape{between(1, 3), between(4, 13), between(4, 13), 16 * between(1, 6)};
    const bool wide = index % 31 == 2;
    check_convolution(wide ? Shape{1, 9, 6, 176} : shape, windows.at(index % 11),
                      wide ? 144 : 16 * between(1, 5), toss(), kWinograd);
    BOOST_TEST(backend->choices().size() == (index % 11 == 10 ? 2U : 3U));
  });
}

BOOST_AUTO_TEST_CASE(concatenation) {
  repeat(14, [&](int) {
    const auto first = operand(odd_shape(1));
    Shape shape = first.shape;
    shape.channels = between(1, 40);
    const auto second = operand(shape);
    shape.channels += first.shape.channels;
    const auto output = operand(shape);
    Values joined;
    std::array<Values, 2> gradients;
    for (size_t index = 0; index < shape.size(); ++index) {
      const bool in_first = static_cast<int>(index % shape.channels) < first.shape.channels;
      auto& gradient = gradients.at(in_first ? 0 : 1);
      joined.push_back((in_first ? first : second).values.initial()[gradient.size()]);
      gradient.push_back(output.gradient.initial()[index]);
    }
    const auto kernel = backend->compile(Concatenation{{first.tensor(), second.tensor()}, output.tensor()});
    kernel->forward(Mode::training);
    kernel->backward();
    output.values.check("output", joined);
    first.gradient.check("first gradient", gradients[0], first.accumulate);
    second.gradient.check("second gradient", gradients[1], second.accumulate);
  });
}

BOOST_AUTO_TEST_CASE(dropout) {
  repeat(7, [&](int index) {
    const auto input = operand({3, 1, 1, 3001}, 10);
    const auto output = operand(input.shape);
    const auto kernel =
        backend->compile(Dropout{input.tensor(), output.tensor(), 0.25F, static_cast<uint64_t>(index)});
    kernel->forward(Mode::inference);
    output.values.check("inference", input.values.initial());
    kernel->forward(Mode::training);
    const auto earlier = output.values.current();
    kernel->forward(Mode::training);
    kernel->backward();
    const auto later = output.values.current();
    Values values = input.values.initial();
    Values gradient = output.gradient.initial();
    double dropped_twice = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      for (double* kept : {&values[i], &gradient[i]}) *kept *= later[i] == 0 ? 0 : 1 / 0.75;
      if (later[i] == 0 && earlier[i] == 0) ++dropped_twice;
    }
    output.values.check("output", values);
    input.gradient.check("input gradient", gradient, input.accumulate);
    BOOST_TEST(std::abs(static_cast<double>(std::ranges::count(values, 0)) / 9003 - 0.25) < 0.02);
    BOOST_TEST(std::abs(dropped_twice / 9003 - 0.25 * 0.25) < 0.02);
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
    output.values.spoil();
    kernel->forward(Mode::replay);
    output.values.check("replayed output", expected.output);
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
    const bool average = index % 5 == 4 || index % 3 == 0;
    // Equal values show which of them wins.
    const auto input = index % 7 == 0 ? operand(odd_shape(3), 1e8F, 8) : operand(odd_shape(3), -0.5F);
    const Window window =
        index % 5 == 4 ? Window{input.shape.height, input.shape.width} : windows.at(index % 5);
    const auto output = operand(window.slide_over(input.shape, input.shape.channels));
    const bool relu = toss();
    const auto& x = input.values.initial();
    const auto& dy = output.gradient.initial();
    const auto expected = average ? reference::average_pool(input.shape, window, x, dy)
                                  : reference::max_pool(input.shape, window, x, relu, dy);
    const auto kernel = average ? backend->compile(AveragePool{input.tensor(), output.tensor(), window})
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
