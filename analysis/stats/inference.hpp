#pragma once

#include <optional>
#include <span>
#include <vector>

// Tests and intervals, all two-sided and at 95%.
namespace tare::analysis {

inline constexpr double kAlpha = 0.05;

struct Uncertainty {
  double low;
  double high;
  double p;  // that the true value is zero
  double standard_error;
  double degrees_of_freedom;
};

// Without uncertainty where there are too few values, or no variance at all.
struct Estimate {
  double value = 0;
  std::optional<Uncertainty> uncertainty;
};

double mean(std::span<const double> values);
double variance(std::span<const double> values);
double median(std::vector<double> values);

// The chance of a t at least this far from zero.
double p_of_t(double t, double degrees_of_freedom);
// Student's t for a mean; of differences, the paired test.
Estimate mean_of(std::span<const double> values);
// Stein's two stages. The first wave's variance fixes how many values give an interval of this half-width,
// and the interval keeps that variance and its degrees of freedom, which keeps its coverage exact.
double values_needed(std::span<const double> first_wave, double half_width);
Estimate two_stage_mean(std::span<const double> values, std::span<const double> first_wave);
// Welch's t for the first mean less the second.
Estimate difference_of_means(std::span<const double> first, std::span<const double> second);
// Of the least-squares line.
Estimate slope_of(std::span<const double> x, std::span<const double> y);

std::vector<double> holm(std::span<const double> p);

// The replicates a side, in place of `replicates`, with which the same mean and deviation would be
// significant at `alpha`, or have their interval between `least` and `most`. Nothing if very many.
std::optional<int> replicates_to_settle(const Estimate& estimate, size_t replicates, double alpha,
                                        double least, double most);

}  // namespace tare::analysis
