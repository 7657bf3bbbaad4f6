#pragma once

#include <random>

#include "kernels/backend.hpp"
#include "kernels/conformance/reference.hpp"

namespace tare::kernels::conformance {

using reference::Values;

// Values on the device, with a guard behind them that shows a write past their end.
class Buffer {
 public:
  Buffer(Backend& backend, Precision storage, const std::vector<float>& values);

  [[nodiscard]] float* device() const { return device_; }
  [[nodiscard]] Precision storage() const { return storage_; }
  // As the device holds them.
  [[nodiscard]] const Values& initial() const { return initial_; }
  [[nodiscard]] Values current() const;
  [[nodiscard]] bool is_overrun() const;

  void set(const std::vector<float>& values) const;
  // As the planner may, where the backward pass has no right to them.
  void spoil() const { set(std::vector<float>(initial_.size(), NAN)); }

 private:
  [[nodiscard]] Values read(size_t count) const;

  Backend* backend_;
  Precision storage_;
  float* device_;
  Values initial_;
};

struct Operand {
  Shape shape;
  Buffer values;
  Buffer gradient;
  bool accumulate;

  [[nodiscard]] Tensor tensor() const { return {shape, values.device(), gradient.device(), accumulate}; }
  [[nodiscard]] Parameter parameter() const { return {values.device(), gradient.device()}; }
};

// Makes seeded operands on a back end, and notes where its results are wrong.
class Bench {
 public:
  // A tolerance is a share of the largest value.
  static constexpr double kFloat = 2e-5;

  // Of a convolution. In float32 it leaves room for Winograd's transforms.
  static constexpr double tolerance_of(Precision factors) { return factors == Precision::fp32 ? 1e-4 : 2e-2; }

  Bench(Backend& device, double tolerance, unsigned seed = 1)
      : backend(&device), product_tolerance(tolerance), engine_(seed) {}

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
  bool toss() { return between(0, 1) == 1; }
  std::vector<float> normal(size_t count, float mean = 0, float deviation = 1);
  Shape odd_shape(int smallest_side);

  Operand activation(Shape shape, float mean = 0, float deviation = 1);
  Operand parameter(Shape shape, float mean = 0, float deviation = 1);
  // Makes the loss scale 4, where there is one, and returns what it is.
  [[nodiscard]] double loss_scale() const;

  void expect(bool holds, const std::string& what);
  // The tolerance is widened to what the buffer's storage can hold.
  void check(const char* what, const Buffer& buffer, const Values& expected, double tolerance = kFloat);
  // With the gradient that was there, where the operand asks for that.
  void check_gradient(const char* what, const Operand& operand, Values expected, double tolerance = kFloat);
  // Which the back end has freed of the loss scale.
  void check_parameter_gradient(const char* what, const Operand& operand, Values expected,
                                double tolerance = kFloat);

  Backend* backend;
  double product_tolerance;
  std::vector<std::string> failures;

 private:
  Operand operand(Precision storage, Shape shape, float mean, float deviation);

  std::mt19937 engine_;
};

}  // namespace tare::kernels::conformance
