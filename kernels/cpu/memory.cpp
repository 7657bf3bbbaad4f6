#include "kernels/cpu/memory.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tare::kernels::cpu {

void Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

Pages map_pages(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  void* start = bytes > installed
                    ? MAP_FAILED
                    : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw std::runtime_error(
        fmt::format("cannot get {:.1f} GB of memory on a machine with {:.1f} GB: lower the batch size",
                    static_cast<double>(bytes) / 1e9, static_cast<double>(installed) / 1e9));
  }
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), Unmap{bytes}};
}

}  // namespace tare::kernels::cpu
