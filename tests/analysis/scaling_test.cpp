#include "tests/analysis/reports.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(scaling_test, Tables)

BOOST_AUTO_TEST_CASE(against_the_own_or_the_baselines_smallest_scale) {
  const auto* text = "runtime,gpus,seconds\nnative,16,25\nnative,2,100\nbox,2,200\nbox,4.0,100\n";
  const auto own = tables(text, {"--scale", "gpus", "--scaling", "strong"})["scaling"];
  BOOST_TEST(own[1]["scale"] == 16);
  BOOST_TEST(near(own[1]["speedup"], 4));
  BOOST_TEST(near(own[1]["efficiency"], 0.5));
  BOOST_TEST(near(own[1]["serial_fraction"], 1.0 / 7));
  BOOST_TEST(own[1]["low"].is_null());
  BOOST_TEST(near(own[3]["speedup"], 2));
  const auto shared =
      tables(text, {"--scale", "gpus", "--scaling", "strong", "--scale-against-baseline"})["scaling"];
  BOOST_TEST(near(shared[2]["speedup"], 0.5));
  BOOST_TEST(near(shared[3]["efficiency"], 0.5));
}

BOOST_AUTO_TEST_CASE(data_of_one_runtime_still_scales) {
  const auto result = tables("gpus,seconds\n1,9\n3,3\n", {"--scale", "gpus", "--scaling", "strong"});
  BOOST_TEST(result["overhead"].empty());
  BOOST_TEST(near(result["scaling"][1]["efficiency"], 1));
  BOOST_TEST(
      refused(attempt("gpus,seconds\n1,9\nmany,3\n", {"--scale", "gpus"}), "runs.csv:3: its gpus is 'many'"));
}

BOOST_AUTO_TEST_CASE(equal_ranks_in_other_shapes_are_not_pooled) {
  for (const int nodes : {1, 2}) {
    for (const int density : {1, 2}) {
      auto log = example_log("native", density, 100.0 * nodes * (density == 2 ? 1.5 : 1), nodes);
      log.summary.ranks = nodes * density;
      log.summary.factors["ranks_per_node"] = std::to_string(density);
      publish_log(folder, log);
    }
  }
  const auto rows = report({folder})["scaling"];
  BOOST_TEST_REQUIRE(rows.size() == 4U);
  BOOST_TEST(rows[3]["group"] == (json{{"model", "resnet50"}, {"ranks_per_node", "2"}}));
  BOOST_TEST(rows[3]["scale"] == 4);
  BOOST_TEST(near(rows[3]["speedup"], 2));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
