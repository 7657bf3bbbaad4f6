#include <chrono>

#include "kernels/cpu/convolution_pass.hpp"

// Highway compiles the rest of this file once for each instruction set.
#define HWY_TARGET_INCLUDE "kernels/cpu/winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/winograd-inl.hpp"

#ifndef TARE_CPU_WINOGRAD_WINDOWS
#define TARE_CPU_WINOGRAD_WINDOWS
namespace tare::kernels::cpu {
constexpr std::array<std::pair<int, int>, 7> kWindows{
    {{1, 1}, {3, 3}, {5, 5}, {1, 3}, {3, 1}, {1, 7}, {7, 1}}};
}
#endif

HWY_BEFORE_NAMESPACE();
namespace tare::kernels::cpu::HWY_NAMESPACE {

template <size_t kIndex = 0>
std::unique_ptr<Pass> make_for_window(const Convolution& layer, Pass::Kind kind, Workspace& workspace) {
  if constexpr (kIndex + 1 < kWindows.size()) {
    if (kWindows[kIndex] != std::pair(layer.window.height, layer.window.width))
      return make_for_window<kIndex + 1>(layer, kind, workspace);
  }
  using Down = Filtering<kWindows[kIndex].first>;
  using Across = Filtering<kWindows[kIndex].second>;
  if (kind == Pass::Kind::weight_gradient)
    return std::make_unique<WinogradWeightGradient<Down, Across>>(layer, workspace);
  return std::make_unique<WinogradConvolution<Down, Across>>(layer, kind == Pass::Kind::forward, workspace);
}

std::unique_ptr<Pass> make_pass(const Convolution& layer, Pass::Kind kind, Workspace& workspace) {
  return make_for_window(layer, kind, workspace);
}

// Returns the FLOP done.
double multiply_in_cache() {
  constexpr size_t kDepth = 64;
  constexpr size_t kHeight = 4 * kRows;
  constexpr int kRepeats = 20'000;
  HWY_ALIGN std::array<float, kDepth * kPanel> factors;
  HWY_ALIGN std::array<float, kHeight * kPanel> sums{};
  std::array<float, kHeight * kDepth> rows;
  factors.fill(1e-3F);
  rows.fill(1e-3F);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    multiply(
        {rows.data(), kDepth, 1, factors.data(), sums.data(), kHeight, kDepth, kPanel, true, factors.data()});
  }
  return 2.0 * kRepeats * kHeight * kDepth * kPanel;
}

}  // namespace tare::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tare::kernels::cpu {

HWY_EXPORT(make_pass);
HWY_EXPORT(multiply_in_cache);

bool fits_winograd(const Convolution& layer) {
  constexpr int kWidestVector = 16;
  const Window& window = layer.window;
  return std::ranges::count(kWindows, std::pair(window.height, window.width)) > 0 && !is_dense(layer) &&
         (window.stride == 1 || window.height * window.width == 1) && window.pad_height < window.height &&
         window.pad_width < window.width && layer.input.shape.channels % kWidestVector == 0 &&
         layer.output.shape.channels % kWidestVector == 0 &&
         layer.input.shape.pixels() < std::numeric_limits<int32_t>::max();
}

std::unique_ptr<Pass> make_winograd_pass(const Convolution& layer, Pass::Kind kind, Workspace& workspace) {
  return HWY_DYNAMIC_DISPATCH(make_pass)(layer, kind, workspace);
}

double measure_peak_flops() {
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::vector<double> done(omp_get_max_threads());
    const auto start = std::chrono::steady_clock::now();
    in_parallel(0, [&](Share share) { done[share.thread] = HWY_DYNAMIC_DISPATCH(multiply_in_cache)(); });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, done[0] * static_cast<double>(done.size()) / took.count());
  }
  return best;
}

}  // namespace tare::kernels::cpu
#endif
