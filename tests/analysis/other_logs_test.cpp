#include "analysis/sources/path_pattern.hpp"
#include "tests/analysis/reports.hpp"

namespace tare::test {
namespace {

std::string console(std::string_view mode, std::string_view totals) {
  return fmt::format(
      "TensorFlow:  1.12\nModel:       vgg16\nDataset:     imagenet (synthetic)\nMode:        {}\n"
      "Batch size:  64 global\n             32.0 per device\nDevices:     ['/gpu:0', '/gpu:1']\n"
      "10\timages/sec: 1.0 +/- 0.1 (jitter = 0.6)\t7.1\n{}",
      mode, totals);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(other_logs_test, Scratch)

BOOST_AUTO_TEST_CASE(console_output_of_tf_cnn_benchmarks) {
  write("native_1.log",
        console("training", "total images/sec: 220.00\n") + console("evaluation", "total images/sec: 999\n"));
  write("box_1.log", console("training", "total images/sec: 200.5\r\ntotal images/sec: 200.00\r\n"));
  write("box_2.log", console("training", "Killed\n"));
  write("box_3.log", console("training", "total images/sec: 21"));
  write("stray.log", console("training", "total images/sec: 1\n"));
  write("notes.txt", "not a log");
  const auto result = report({folder, "--path-pattern", "{runtime}_{repeat}", "--by", "model,data,gpus"});
  const auto& row = result["overhead"][0];
  BOOST_TEST(row["group"] == (json{{"model", "vgg16"}, {"data", "synthetic"}, {"gpus", "2"}}));
  BOOST_TEST((row["n"] == 1 && row["n_baseline"] == 1), "ranks and evaluations are not repeats");
  BOOST_TEST(near(row["overhead_pct"], 10));
  BOOST_TEST_REQUIRE(result["excluded"].size() == 3U);
  BOOST_TEST(contains(result["excluded"][0].dump(), "ended without a result"));
  BOOST_TEST(contains(result["excluded"][1].dump(), "box_3.log"));
  BOOST_TEST(contains(result["excluded"][2].dump(), "does not fit --path-pattern"));
}

BOOST_AUTO_TEST_CASE(other_hardware_in_other_tools_logs_is_only_a_note) {
  for (const std::string runtime : {"native", "box"}) {
    write(runtime + "/metric.log", R"({"name": "eval_average_examples_per_sec", "value": 9})"
                                   "\n"
                                   R"({"name": "average_examples_per_sec", "value": 5})");
    write(runtime + "/benchmark.log", json{{"machine_config", {{"gpu_info", {{"model", runtime}}}}}}.dump());
  }
  const auto row = report({folder, "--path-pattern", "{runtime}"})["overhead"][0];
  BOOST_TEST(row["verdict"] == "inconclusive");
  BOOST_TEST(contains(row["notes"].dump(), "GPU differs"));
}

BOOST_AUTO_TEST_CASE(hyperfine) {
  const auto file = write("h.json", R"({"results": [
    {"command": "app 1", "times": [1, 4], "exit_codes": [0, 0], "parameters": {"size": "1"}},
    {"command": "box app 1", "times": [2, 0.1, 8], "exit_codes": [0, 1, 0], "parameters": {"size": "1"}},
    {"command": "app 5", "mean": 10, "parameters": {"size": "5"}},
    {"command": "box app 5", "mean": 11, "parameters": {"size": "5"}}]})");
  const auto result = report({file, "--by", "size", "--baseline", "app {size}"});
  BOOST_TEST(result["overhead"][0]["runtime"] == "box app {size}");
  BOOST_TEST(near(result["overhead"][0]["overhead_pct"], 100));
  BOOST_TEST(near(result["overhead"][1]["overhead_pct"], 10));
  BOOST_TEST(result["overhead"][1]["low_pct"].is_null());
  BOOST_TEST(contains(result["excluded"].dump(), "ended with status 1"));
  BOOST_TEST(refused(tare({"report", file, "--better", "higher"}), "contradicts"));
  BOOST_TEST(refused(tare({"report", file, "--value", "user"}), "They have seconds"));
}

BOOST_AUTO_TEST_CASE(path_patterns) {
  using analysis::PathPattern;
  const fs::path path = "a_inception_v3_2/1/metric.log";
  BOOST_TEST(contains(refusal_of([&] { std::ignore = PathPattern("{data}_{model}_{gpus}/{n}").match(path); }),
                      "in two ways"));
  const runlog::Labels expected{{"data", "a"}, {"model", "inception_v3"}, {"gpus", "2"}, {"n", "1"}};
  BOOST_TEST((PathPattern("{data:word}_{model}_{gpus:int}/{n}").match(path) == expected));
  BOOST_TEST(!PathPattern("{all}").match(path));
  for (const char* bad : {"{a", "{}", "{a}/{a}", "{a:float}"}) {
    BOOST_TEST(contains(refusal_of([&] { PathPattern{bad}; }), "--path-pattern"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
