#include "trainer/self_test.hpp"

#include <fmt/format.h>

#include "kernels/conformance/checks.hpp"
#include "trainer/device.hpp"

namespace tare::trainer {
namespace {

using kernels::conformance::Bench;

// Returns the number of checks that failed.
int run_checks(kernels::Backend& backend, kernels::Precision precision, int cases) {
  int failed = 0;
  for (const auto& check : kernels::conformance::checks()) {
    Bench bench(backend, Bench::tolerance_of(precision));
    try {
      for (int index = 0; index < cases && bench.failures.empty(); ++index) check.run(bench, index);
    } catch (const std::exception& error) {
      bench.failures.emplace_back(error.what());
    }
    fmt::print("{} {:<24} {}\n", name_of(precision), check.name,
               bench.failures.empty() ? "passed" : "FAILED: " + bench.failures[0]);
    std::ignore = std::fflush(stdout);
    failed += bench.failures.empty() ? 0 : 1;
  }
  return failed;
}

}  // namespace

void self_test(const Options& options) {
  const World world;
  int failed = 0;
  for (const std::string precision : kernels::kPrecisionNames) {
    const bool chosen = options.given.contains("precision");
    if (chosen && precision != options.precision) continue;
    Options own = options;
    own.precision = precision;
    Device device;
    try {
      device = open_device(own, world);
    } catch (const std::invalid_argument& error) {
      if (chosen || precision == "fp32") throw std::runtime_error(error.what());
      fmt::print("{} is left out: {}\n", precision, error.what());
      continue;
    }
    failed += run_checks(*device.backend, precision_of(own),
                         options.given.contains("steps") ? std::max(options.steps, 1) : 10);
  }
  if (failed > 0) throw std::runtime_error(fmt::format("{} checks failed", failed));
}

}  // namespace tare::trainer
