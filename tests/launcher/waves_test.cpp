#include "launcher/plan/waves.hpp"

#include <cmath>

#include "analysis/stats/overhead.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

using namespace launcher;

BOOST_FIXTURE_TEST_SUITE(waves_test, Dice)

// Through the planner's rule and the report's own statistics. `noise` is that of a run's logarithm.
BOOST_AUTO_TEST_CASE(two_waves_keep_their_coverage_at_about_half_the_cost) {
  constexpr int kStudies = 3000;
  constexpr int kCells = 8;
  constexpr double kTruth = 0.01;
  const Study study{.precision = 1, .max_repeats = 10'000};
  std::array<analysis::Details, 2> waves{
      {{.design = runlog::Design{.wave = 1}}, {.design = runlog::Design{.wave = 2}}}};
  double blocks = 0;
  double covered = 0;
  double widest = 0;
  for (int round = 0; round < kStudies * kCells; ++round) {
    const auto noise = static_cast<float>(0.005 * std::pow(6, 1.0 * (round % kCells) / (kCells - 1)));
    analysis::Grouping grouping{.baseline = "native", .groups = {{.arms = {{"native"}, {"runtime"}}}}};
    const auto run_block = [&](int block) {
      const auto logarithms = normal(2, 0, noise);
      for (const int arm : {0, 1})
        grouping.groups[0].arms[arm].samples.push_back(
            {std::exp(logarithms[arm] + arm * kTruth), block, &waves.at(block < study.repeats ? 0 : 1)});
      return logarithms[1] + kTruth - logarithms[0];
    };
    FirstWave first{{{}}, 1};
    for (int block = 0; block < study.repeats; ++block) first.contrasts[0].push_back(run_block(block));
    const int total = plan_second_wave(study, {&first, 1}, INFINITY).blocks[0];
    for (int block = study.repeats; block < total; ++block) run_block(block);
    const auto interval = overheads(grouping, analysis::Better::lower, 2)[0].log_time.uncertainty.value_or(
        analysis::Uncertainty{});
    blocks += total;
    covered += interval.low <= kTruth && kTruth <= interval.high ? 1 : 0;
    widest = std::max(widest, (interval.high - interval.low) / 2);
  }
  // With 72 blocks, t(71) times the noisiest cell's 4.24% a pair is 1% of their root.
  constexpr double kFixedBlocks = 72;
  const double share = blocks / (kStudies * kCells * kFixedBlocks);
  BOOST_TEST_MESSAGE("coverage " << covered / (kStudies * kCells) << ", share of the fixed design's blocks "
                                 << share);
  BOOST_TEST(std::abs(covered / (kStudies * kCells) - 0.95) < 0.005);
  BOOST_TEST(widest <= std::log(1.01) + 1e-9);
  BOOST_TEST(share <= 0.55);
}

BOOST_AUTO_TEST_CASE(max_repeats_and_the_budget_cut_a_wave_short) {
  const FirstWave quiet{{{0, 0.001, 0, 0.001, 0, 0.001}}, 1};
  const FirstWave noisy{{{0, 0.2, 0, 0.2, 0, 0.2}}, 2};
  const std::array cells{quiet, noisy};
  const Study study{.precision = 1, .max_repeats = 30};
  BOOST_TEST(plan_second_wave(study, cells, INFINITY).blocks == (std::vector{6, 30}));
  BOOST_TEST(plan_second_wave(study, cells, INFINITY).cut_short == 1U);
  BOOST_TEST(plan_second_wave(study, cells, 21).blocks == (std::vector{6, 16}));
  BOOST_TEST(plan_second_wave(study, cells, -1).blocks == (std::vector{6, 6}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
