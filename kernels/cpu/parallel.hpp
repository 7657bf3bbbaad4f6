#pragma once

#include <cstddef>

#include <omp.h>

// Compiles a function's loops for each instruction set; the loader picks one, so that one binary serves
// a mixed cluster. Only code inlined into it is cloned, so it holds no OpenMP region.
#ifdef __x86_64__
#define TARE_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define TARE_VECTORIZED
#endif

namespace tare::kernels::cpu {

// One thread's part of a loop.
struct Share {
  size_t begin;
  size_t end;
  size_t thread;
};

// A fixed split, so that sums come out the same in every run with as many threads.
template <typename Body>
void in_parallel(size_t count, const Body& body) {
  const auto shares = static_cast<size_t>(omp_get_max_threads());
#pragma omp parallel for schedule(static)
  for (size_t thread = 0; thread < shares; ++thread) {
    body(Share{count * thread / shares, count * (thread + 1) / shares, thread});
  }
}

}  // namespace tare::kernels::cpu
