#include "trainer/profile.hpp"

#include <fmt/format.h>

#include "trainer/model/fusion.hpp"

namespace tare::trainer {
namespace {

struct Cost {
  double forward = 0;
  double backward = 0;
  double flops = 0;
};

// The loss is a kernel too.
size_t count_kernels(const Workload& workload) { return fuse(workload.graph).size() + 1; }

std::string kind_of(const Layer& layer) {
  switch (layer.kind) {
    case LayerKind::convolution:
      return layer.dense ? "dense"
                         : fmt::format("convolution {}x{}/{}", layer.window.height, layer.window.width,
                                       layer.window.stride);
    case LayerKind::normalization: return "normalization";
    case LayerKind::max_pool: return "max-pool";
    case LayerKind::average_pool: return "average pool";
    case LayerKind::concatenation: return "concatenation";
    case LayerKind::padding: return "padding";
    case LayerKind::response_normalization: return "local response";
    default: return "dropout";
  }
}

Cost time_of(size_t kernel, size_t kernels, const Workload& workload, const std::vector<double>& marks) {
  Cost cost;
  for (int step = workload.warmup_steps; step < workload.steps(); ++step) {
    const auto until = [&](size_t mark) {
      const size_t place = step * (2 * kernels + 1) + mark;
      return (marks[place] - marks[place - 1]) / workload.timed_steps;
    };
    cost.forward += until(kernel + 1);
    cost.backward += until(2 * kernels - kernel);
  }
  return cost;
}

}  // namespace

size_t profile_marks(const Workload& workload) {
  return (2 * count_kernels(workload) + 1) * workload.steps();
}

void print_profile(const Workload& workload, const std::vector<double>& marks, const runlog::Figures& figures,
                   double peak_flops) {
  constexpr const char* kRow = "{:<31} {:<19} {:>12} {:>10} {:>11} {:>7} {:>8} {:>7}\n";
  const double step = figures.at("seconds") / workload.timed_steps;
  const auto print = [&](std::string_view name, std::string_view kind, std::string_view output,
                         const Cost& cost) {
    const double seconds = cost.forward + cost.backward;
    const auto rate = [&](double unit) {
      return cost.flops > 0 ? fmt::format("{:.0f}", cost.flops / seconds / unit) : "";
    };
    fmt::print(kRow, name, kind, output, fmt::format("{:.2f}", 1000 * cost.forward),
               fmt::format("{:.2f}", 1000 * cost.backward), fmt::format("{:.1f}", 100 * seconds / step),
               rate(1e9), rate(peak_flops / 100));
  };
  fmt::print(kRow, "layer", "kind", "output", "forward ms", "backward ms", "% step", "GFLOP/s", "% peak");
  const auto stages = fuse(workload.graph);
  std::map<std::string, Cost> kinds{{"loss", time_of(stages.size(), stages.size() + 1, workload, marks)},
                                    {"update", {.backward = figures.at("update_s")}}};
  for (size_t kernel = 0; kernel < stages.size(); ++kernel) {
    const Layer& layer = workload.graph.layers()[stages[kernel].layer];
    Cost cost = time_of(kernel, stages.size() + 1, workload, marks);
    cost.flops = workload.graph.training_flops(layer);
    print(layer.name, kind_of(layer),
          fmt::format("{}x{}x{}", layer.shape.height, layer.shape.width, layer.shape.channels), cost);
    Cost& sum = kinds[kind_of(layer)];
    sum = {sum.forward + cost.forward, sum.backward + cost.backward, sum.flops + cost.flops};
  }
  fmt::print("\n");
  for (const auto& [kind, cost] : kinds) print("all", kind, "", cost);
  print("whole step", "", "",
        {figures.at("forward_s"), step - figures.at("forward_s"), workload.graph.training_flops()});
  fmt::print(
      "\nThe measured peak is {:.0f} GFLOP/s. FLOPs are those of direct convolution, so Winograd's "
      "can pass it.\n\n",
      peak_flops / 1e9);
}

}  // namespace tare::trainer
