#include "trainer/device.hpp"

#include <algorithm>

#include "analysis/runlog/provenance.hpp"

namespace tare::trainer {

Device open_device(const Options& options, const World& /*world*/, const kernels::Choices& choices,
                   bool measure) {
  if (options.device != "cpu")
    throw std::invalid_argument("no GPU can be used: this build has no CUDA back end");
  const int threads = options.threads.value_or(runlog::allowed_cpus().size());
  return {.backend = kernels::make_cpu_backend({threads, precision_of(options), choices, measure}),
          .notes = {{"threads", std::to_string(threads)}}};
}

void check_batch_fits(const Workload& /*workload*/, const kernels::Backend& /*backend*/) {}

std::string describe_backends() { return "cpu\n"; }

}  // namespace tare::trainer
