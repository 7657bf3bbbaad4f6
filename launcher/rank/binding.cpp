#include "launcher/rank/binding.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include <sched.h>

#include "analysis/runlog/provenance.hpp"
#include "launcher/rank/node.hpp"

namespace tare::launcher {
namespace {

constexpr const char* kChoiceVariable = "TARE_CPUS";

std::vector<Cpu> allowed_with_places() {
  std::vector<Cpu> cpus;
  for (const int number : runlog::allowed_cpus()) {
    const auto topology = "/sys/devices/system/cpu/cpu" + std::to_string(number) + "/topology/";
    Cpu& cpu = cpus.emplace_back(Cpu{number, 0, number});
    std::ifstream(topology + "physical_package_id") >> cpu.package;
    std::ifstream(topology + "core_id") >> cpu.core;
  }
  return cpus;
}

}  // namespace

std::vector<int> choose_cpus(std::vector<Cpu> allowed, int rank, int ranks_per_node, int cpus_per_rank) {
  const auto core_of = [](const Cpu& cpu) { return std::pair(cpu.package, cpu.core); };
  std::ranges::stable_sort(allowed, {}, core_of);
  auto cores = allowed;
  cores.erase(std::ranges::unique(cores, {}, core_of).begin(), cores.end());
  const auto& pool = std::ssize(cores) >= ranks_per_node * cpus_per_rank ? cores : allowed;
  const int count = std::min(cpus_per_rank, static_cast<int>(pool.size()));
  const int first = rank % (static_cast<int>(pool.size()) / count) * count;
  std::vector<int> chosen(count);
  std::transform(pool.begin() + first, pool.begin() + first + count, chosen.begin(),
                 [](const Cpu& cpu) { return cpu.number; });
  return chosen;
}

void bind_rank(int rank, int ranks_per_node, int cpus_per_rank) {
  auto choice = variable(kChoiceVariable);
  if (choice.empty()) {
    for (const int cpu : choose_cpus(allowed_with_places(), rank, ranks_per_node, cpus_per_rank))
      choice += std::to_string(cpu) + ' ';
    setenv(kChoiceVariable, choice.c_str(), 1);
  }
  std::array<cpu_set_t, 8> mask{};
  std::istringstream numbers(choice);
  for (int cpu = 0; numbers >> cpu;) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace tare::launcher
