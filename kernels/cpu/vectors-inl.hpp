// Matrix products and tile transforms in registers. Highway includes this once for each instruction set.
#if defined(TARE_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TARE_CPU_VECTORS_INL
#undef TARE_CPU_VECTORS_INL
#else
#define TARE_CPU_VECTORS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tare::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr Floats kFloats;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
constexpr size_t kLine = 16;  // floats in a cache line

// A product's sums stay in registers: 6 x 4 of 32, or 6 x 2 of 16.
constexpr size_t kRows = 6;
constexpr size_t kVectors = HWY_ARCH_ARM_A64 || kLanes >= 16 ? 4 : 2;
constexpr size_t kPanel = kVectors * kLanes;

// c (+)= a b, for one panel of columns. The rows of b and c are kPanel apart.
struct Product {
  const float* a;
  size_t a_row;   // the distance between a's rows
  size_t a_step;  // and between its columns
  const float* b;
  float* c;
  size_t rows;  // rounded up to kRows, for which a and c have room
  size_t depth;
  size_t columns;  // whole vectors, up to kPanel
  bool accumulate;
  const float* upcoming;  // the next product's b, fetched meanwhile
};

template <size_t kWidth>
HWY_INLINE void multiply_rows(const Product& product, const float* a, float* c, const float* upcoming) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would drop the vectors' attributes
  Vector sums[kRows][kWidth];
#pragma GCC unroll 32
  for (size_t index = 0; index < kRows * kWidth; ++index) {
    const float* place = c + index / kWidth * kPanel + index % kWidth * kLanes;
    sums[index / kWidth][index % kWidth] = product.accumulate ? hn::Load(kFloats, place) : hn::Zero(kFloats);
  }
  const size_t a_row = product.a_row;
  const size_t a_step = product.a_step;
  const float* const end = product.b + product.depth * kPanel;
  for (const float* b = product.b; b != end; b += kPanel, a += a_step, upcoming += kPanel) {
    hwy::Prefetch(upcoming);
#pragma GCC unroll 8
    for (size_t row = 0; row < kRows; ++row) {
      const Vector factor = hn::Set(kFloats, a[row * a_row]);
#pragma GCC unroll 4
      for (size_t column = 0; column < kWidth; ++column) {
        sums[row][column] = hn::MulAdd(factor, hn::Load(kFloats, b + column * kLanes), sums[row][column]);
      }
    }
  }
#pragma GCC unroll 32
  for (size_t index = 0; index < kRows * kWidth; ++index) {
    hn::Store(sums[index / kWidth][index % kWidth], kFloats,
              c + index / kWidth * kPanel + index % kWidth * kLanes);
  }
}

template <size_t kWidth = kVectors>
HWY_NOINLINE void multiply(const Product& product) {
  if constexpr (kWidth > 1) {
    if (product.columns < kWidth * kLanes) return multiply<kWidth - 1>(product);
  }
  for (size_t row = 0; row < product.rows; row += kRows) {
    // Each group of rows fetches one cache line of each of the next panel's rows.
    const size_t line = row / kRows * kLine;
    multiply_rows<kWidth>(product, product.a + row * product.a_row, product.c + row * kPanel,
                          line < kPanel ? product.upcoming + line : product.b);
  }
}

// The loops unroll, so that zeros cost nothing.
template <const auto& kMatrix>
HWY_INLINE Vector combine(int row, const Vector* inputs) {
  Vector sum = hn::Zero(kFloats);
  bool begun = false;
#pragma GCC unroll 16
  for (int column = 0; column < kMatrix.kInputs; ++column) {
    const float factor = kMatrix.at[row][column];
    if (factor == 0) continue;
    const Vector term = inputs[column];
    if (!begun) {
      sum = factor == 1 ? term : hn::Mul(hn::Set(kFloats, factor), term);
    } else {
      sum = factor == 1    ? hn::Add(sum, term)
            : factor == -1 ? hn::Sub(sum, term)
                           : hn::MulAdd(hn::Set(kFloats, factor), term, sum);
    }
    begun = true;
  }
  return sum;
}

// Y = Down X Across^T on a tile whose entries are vectors of channels, numbered row by row.
template <const auto& kDown, const auto& kAcross, typename Load, typename Store>
HWY_INLINE void transform(const Load& load, const Store& store) {
  Vector half[kDown.kOutputs][kAcross.kInputs];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 16
  for (int column = 0; column < kAcross.kInputs; ++column) {
    Vector inputs[kDown.kInputs];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 16
    for (int row = 0; row < kDown.kInputs; ++row) inputs[row] = load(row * kAcross.kInputs + column);
#pragma GCC unroll 16
    for (int row = 0; row < kDown.kOutputs; ++row) half[row][column] = combine<kDown>(row, inputs);
  }
#pragma GCC unroll 16
  for (int row = 0; row < kDown.kOutputs; ++row) {
#pragma GCC unroll 16
    for (int column = 0; column < kAcross.kOutputs; ++column) {
      store(row * kAcross.kOutputs + column, combine<kAcross>(column, half[row]));
    }
  }
}

}  // namespace tare::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
