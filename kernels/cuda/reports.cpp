#include "kernels/cuda/reports.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include <fmt/ranges.h>

namespace tare::kernels::cuda {

std::string explain_no_gpu(int driver_version, int needed_version, std::string_view error) {
  if (driver_version == 0) {
    return "no GPU: there is no NVIDIA driver here (libcuda.so.1). Run on a GPU node, and give a container "
           "its driver (apptainer --nv, udocker setup --nvidia)";
  }
  if (driver_version / 1000 < needed_version / 1000) {
    return fmt::format(
        "no GPU can be used: the driver is for CUDA {0}.{1}, and this build needs {2}. Have the driver "
        "updated, or build tare with CUDA {0}",
        driver_version / 1000, driver_version % 1000 / 10, needed_version / 1000);
  }
  return fmt::format("no GPU: {}. Ask Slurm for one (--gpus-per-node), and look at CUDA_VISIBLE_DEVICES",
                     error);
}

std::string transports_in(std::string_view log) {
  constexpr std::string_view kVia = " via ";
  std::set<std::string> transports;
  for (size_t start = log.find(kVia); start != std::string_view::npos; start = log.find(kVia, start)) {
    start += kVia.size();
    const auto path = log.substr(start, log.find('\n', start) - start);
    if (!path.starts_with("P2P/") && !path.starts_with("SHM/") && !path.starts_with("NET/") &&
        !path.starts_with("COLLNET/"))
      continue;
    // What follows the second part numbers a device, and differs from rank to rank.
    transports.insert(std::string(path.substr(0, path.find('/', path.find('/') + 1))) +
                      (path.find("/GDRDMA") != std::string_view::npos ? "/GDRDMA" : ""));
  }
  // NVLink SHARP sums in the switch, and has no channel "via" anything. NCCL logs this when it first uses it;
  // "NVLS multicast support is available" says only that it could.
  if (log.find("NVLS comm ") != std::string_view::npos) transports.insert("NVLS");
  return transports.empty() ? "unknown" : fmt::format("{}", fmt::join(transports, " + "));
}

std::map<std::string, std::string> summarize(std::span<const Reading> readings) {
  constexpr unsigned kIdle = 0x1;
  constexpr std::array<std::pair<unsigned, const char*>, 5> kReasons{{{0x4, "power cap"},
                                                                      {0x8, "hardware slowdown"},
                                                                      {0x10, "sync boost"},
                                                                      {0x60, "temperature"},
                                                                      {0x80, "power brake"}}};
  std::vector<Reading> busy;
  std::ranges::copy_if(readings, std::back_inserter(busy),
                       [](const Reading& reading) { return (reading.throttle_reasons & kIdle) == 0; });
  if (busy.empty()) return {};
  const auto median = [&](unsigned Reading::* part) {
    std::ranges::sort(busy, {}, part);
    return busy[busy.size() / 2].*part;
  };
  std::vector<const char*> seen;
  for (const auto& [bits, name] : kReasons) {
    if (std::ranges::any_of(busy, [&, mask = bits](const Reading& reading) {
          return (reading.throttle_reasons & mask) != 0;
        }))
      seen.push_back(name);
  }
  return {{"gpu_clock_mhz", std::to_string(median(&Reading::clock_mhz))},
          {"gpu_power_w", std::to_string((median(&Reading::milliwatts) + 500) / 1000)},
          {"gpu_throttling", seen.empty() ? "none" : fmt::format("{}", fmt::join(seen, " + "))}};
}

}  // namespace tare::kernels::cuda
