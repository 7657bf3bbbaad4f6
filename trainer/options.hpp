#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "kernels/arithmetic.hpp"

namespace tare::trainer {

inline constexpr std::string_view kSynthetic = "synthetic";
inline constexpr int kMostSteps = 10'000'000;

struct Options {
  std::string model = "mnist-cnn";
  std::string data{kSynthetic};
  int batch_size = 64;
  int steps = 100;
  std::optional<int> epochs;
  std::optional<int> warmup;
  std::string device = "cpu";
  std::optional<int> threads;
  std::string precision = "fp32";
  std::string strategy = "allreduce";
  uint64_t seed = 1;
  std::optional<kernels::Optimizer> optimizer;
  std::optional<double> learning_rate;
  double weight_decay = 0;
  std::optional<double> dropout;
  bool evaluate = false;
  std::string init;
  std::string save;
  std::string log;
  std::string kernels;
  bool profile = false;
  bool json = false;
  bool list_options = false;
  bool dry_run = false;
};

// Nothing once it has printed the help or the version. Bad usage throws std::invalid_argument.
std::optional<Options> parse_options(std::vector<std::string> arguments);

// The options that define a workload, for the launcher: each name, and "integer", "number", "text" or "flag".
nlohmann::json workload_options();

std::string name_of(kernels::Optimizer optimizer);

}  // namespace tare::trainer
