#include "kernels/cuda/pass.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include <fmt/format.h>

#include "kernels/describe.hpp"

namespace tare::kernels::cuda {

Pass::Pass(const Convolution& layer, Direction direction, void* weights, Context& context)
    : layer_(layer), direction_(direction), weights_(weights), context_(&context) {
  if (direction == Direction::weight_gradient && context.activations != Precision::fp32)
    context.scratch.reserve(bytes(count_weights(layer)));
  if (layer.is_dense()) return;
  if (direction == Direction::forward && layer.bias.values != nullptr)
    bias_ = context.allocate_bytes(bytes(layer.output.shape.channels));
  auto& shared = context.plans[name()];
  if (!shared) shared = std::make_shared<const Plan>(choose());
  plan_ = shared;
  context.choices[name()] = plan_->candidate.name;
  context.workspace.reserve(plan_->workspace_bytes);
  if (direction == Direction::input_gradient && has_epilogue() && !plan_->candidate.problem.fused)
    context.scratch.reserve(bytes(layer.input.shape.size()));
}

bool Pass::has_epilogue() const {
  if (direction_ == Direction::forward) return layer_.bias.values != nullptr || layer_.relu;
  return direction_ == Direction::input_gradient && layer_.input.accumulate;
}

Operands Pass::operands(bool fused) const {
  const auto& [input, output, window, weights, bias, relu] = layer_;
  auto* scratch = context_->scratch.data<float>();
  if (direction_ == Direction::forward) return {input.values, weights_, output.values, bias_};
  if (direction_ == Direction::input_gradient)
    return {has_epilogue() && !fused ? scratch : input.gradient, weights_, output.gradient};
  return {input.values, context_->activations == Precision::fp32 ? weights.gradient : scratch,
          output.gradient};
}

Problem Pass::problem(bool fused) const {
  const auto [input, weights, output, bias] = operands(true);
  uintptr_t addresses = 16;
  for (const void* start : {input, weights, output, bias}) addresses |= reinterpret_cast<uintptr_t>(start);
  return {layer_, direction_, context_->options.precision, 1 << std::countr_zero(addresses), fused};
}

// Engines are numbered anew for each architecture and release.
std::string Pass::name() const {
  constexpr std::array kDirections{"forward", "input gradient", "weight gradient"};
  const bool forward = direction_ == Direction::forward;
  return fmt::format("{} {} {}{}{}{}, aligned to {}, sm_{}{}, cuDNN {}", describe(layer_),
                     name_of(context_->options.precision), kDirections.at(static_cast<size_t>(direction_)),
                     forward && layer_.bias.values != nullptr ? ", bias" : "",
                     forward && layer_.relu ? ", ReLU" : "", !forward && has_epilogue() ? ", added" : "",
                     problem(false).alignment, context_->properties.major, context_->properties.minor,
                     cudnnGetVersion());
}

void Pass::run(const Plan* plan, void* workspace) const {
  if (plan == nullptr) {
    multiply();
    if (direction_ == Direction::forward) finish_plainly();
    return;
  }
  const bool fused = plan->candidate.problem.fused;
  if (fused && bias_ != nullptr)
    narrow(std::span(layer_.bias.values, layer_.output.shape.channels), context_->activations, bias_,
           context_->stream);
  plan->run(context_->cudnn.get(), operands(fused), workspace);
  if (!fused) finish_plainly();
}

// cuBLAS is column-major, so it sees each of these matrices transposed: x is features by images, w is
// features by outputs, and y is outputs by images.
void Pass::multiply() const {
  const Precision precision = context_->options.precision;
  const auto type = precision == Precision::bf16   ? CUDA_R_16BF
                    : precision == Precision::fp16 ? CUDA_R_16F
                                                   : CUDA_R_32F;
  const auto sums = precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  const int images = layer_.input.shape.images;
  const int outputs = layer_.output.shape.channels;
  const auto features = static_cast<int>(layer_.input.shape.size() / images);
  const auto [x, w, y, bias] = operands(true);
  const float one = 1;
  const float keep = direction_ == Direction::input_gradient && layer_.input.accumulate ? 1 : 0;
  const auto product = [&](cublasOperation_t left, cublasOperation_t right, std::array<int, 3> sizes, void* a,
                           void* b, int b_rows, void* c) {
    check(cublasGemmEx(context_->cublas.get(), left, right, sizes[0], sizes[1], sizes[2], &one, a, type,
                       features, b, type, b_rows, &keep, c, type, sizes[0], sums, CUBLAS_GEMM_DEFAULT),
          "multiplying");
  };
  switch (direction_) {
    case Direction::forward:
      return product(CUBLAS_OP_T, CUBLAS_OP_N, {outputs, images, features}, w, x, features, y);
    case Direction::input_gradient:
      return product(CUBLAS_OP_N, CUBLAS_OP_N, {features, images, outputs}, w, y, outputs, x);
    case Direction::weight_gradient:
      return product(CUBLAS_OP_N, CUBLAS_OP_T, {features, outputs, images}, x, y, outputs, w);
  }
}

void Pass::finish_plainly() const {
  if (!has_epilogue()) return;
  const Tensor& result = direction_ == Direction::forward ? layer_.output : layer_.input;
  with_pack(context_->activations, takes_wide_packs(result), [&]<typename P>(P) {
    if (direction_ == Direction::forward)
      return context_->run<PackWork<P>>(AddBias<P>{Table(result.shape, P::kWidth), layer_});
    const Tensor addend{.shape = result.shape, .gradient = context_->scratch.data<float>()};
    context_->run<PackWork<P>>(Join<P>{P::count(result.shape), result, addend, 0, /*forward=*/false});
  });
}

// Few programs ask cuDNN to add to its result, and an engine that overwrote it would give a plausible
// gradient. With filters of zeros, the target must stay as it is.
bool Pass::really_adds(const Plan& plan) const {
  constexpr const char* kDoing = "trying an engine";
  constexpr int kPattern = 0x3c;  // a small number in every type
  cudaStream_t stream = context_->stream.get();
  const auto filled = [&](size_t values, int pattern) {
    auto memory = make_memory(bytes(values));
    check(cudaMemsetAsync(memory.get(), pattern, bytes(values), stream), kDoing);
    return memory;
  };
  const auto target = filled(layer_.input.shape.size(), kPattern);
  const auto filters = filled(count_weights(layer_), 0);
  const auto workspace = make_memory(plan.workspace_bytes);
  plan.run(context_->cudnn.get(), {target.get(), filters.get(), layer_.output.gradient}, workspace.get());
  // The first two rows have a pixel of each kind that a stride makes.
  const Shape shape = layer_.input.shape;
  std::vector<uint8_t> rows(bytes(Shape{1, std::min(2, shape.height), shape.width, shape.channels}.size()));
  check(cudaMemcpyAsync(rows.data(), target.get(), rows.size(), cudaMemcpyDeviceToHost, stream), kDoing);
  context_->finish();
  return std::ranges::count(rows, kPattern) == std::ssize(rows);
}

// The first of those with that name, or of all if it is empty.
std::vector<Plan> Pass::usable_plans(bool fused, std::string_view wanted, size_t most) const {
  std::vector<Plan> plans;
  if (fused && (!has_epilogue() || (direction_ == Direction::forward && layer_.bias.values == nullptr)))
    return plans;
  // Room to copy every operand into another layout, but not for what an FFT takes.
  const size_t limit = (size_t{256} << 20) +
                       bytes(layer_.input.shape.size() + layer_.output.shape.size() + count_weights(layer_));
  for (const auto& candidate : find_candidates(context_->cudnn.get(), problem(fused))) {
    if (plans.size() == most) break;
    if (!wanted.empty() && candidate.name != wanted) continue;
    auto plan = Plan::of(context_->cudnn.get(), candidate);
    if (!plan || plan->workspace_bytes > limit) continue;
    if (!fused || direction_ == Direction::forward || really_adds(*plan)) plans.push_back(std::move(*plan));
  }
  return plans;
}

// The best of a few runs, after one that loads the kernel. Infinite for a plan that cuDNN will not start.
float Pass::milliseconds(const Plan& plan) const {
  const auto workspace = make_memory(plan.workspace_bytes);
  const Event start = make_event(/*timed=*/true);
  const Event end = make_event(/*timed=*/true);
  float best = INFINITY;
  try {
    run(&plan, workspace.get());
  } catch (const std::runtime_error&) {
    return best;
  }
  for (int turn = 0; turn < 3; ++turn) {
    run(&plan, workspace.get());  // keeps the card busy while the host queues the timed one
    check(cudaEventRecord(start.get(), context_->stream.get()), "timing");
    run(&plan, workspace.get());
    check(cudaEventRecord(end.get(), context_->stream.get()), "timing");
    context_->finish();
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, start.get(), end.get()), "timing");
    best = std::min(best, elapsed);
  }
  return best;
}

std::vector<Plan> Pass::quickest_plan() const {
  // Fused ones are fewer, since cuDNN compiles each.
  auto plans = usable_plans(false, "", 10);
  std::ranges::move(usable_plans(true, "", 3), std::back_inserter(plans));
  if (direction_ == Direction::input_gradient && has_epilogue())
    context_->scratch.reserve(bytes(layer_.input.shape.size()));
  std::vector<Plan> quickest;
  for (float best = INFINITY; const auto& plan : plans) {
    if (const float time = milliseconds(plan); time < best) {
      best = time;
      quickest = {plan};
    }
  }
  return quickest;
}

Plan Pass::choose() const {
  const auto& [threads, precision, replayed, measures] = context_->options;
  if (const auto choice = replayed.find(name()); choice != replayed.end()) {
    const auto plans = usable_plans(choice->second.starts_with("fused"), choice->second, 1);
    if (plans.empty())
      throw std::invalid_argument(fmt::format("cuDNN offers no engine '{}' for {}", choice->second, name()));
    return plans[0];
  }
  // Without measuring, a bias is added by tare, since cuDNN may compile for it.
  const std::string kind = replayed.contains("*")             ? replayed.at("*")
                           : direction_ == Direction::forward ? "plain"
                                                              : "fused";
  if (kind != "plain" && kind != "fused")
    throw std::invalid_argument(fmt::format("there is no convolution algorithm '{}'", kind));
  auto plans = measures && !replayed.contains("*") ? quickest_plan() : usable_plans(kind == "fused", "", 1);
  if (plans.empty()) plans = usable_plans(false, "", 1);
  if (plans.empty()) throw std::runtime_error("cuDNN has no deterministic engine for " + name());
  return plans[0];
}

}  // namespace tare::kernels::cuda
