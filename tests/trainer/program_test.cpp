#include <numeric>

#include <nlohmann/json.hpp>

#include "analysis/runlog/files.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(program_test, Scratch)

BOOST_AUTO_TEST_CASE(the_figure_is_the_timed_steps_of_the_log) {
  const auto outcome =
      train({"--warmup", "2", "--steps", "5", "--batch-size", "8", "--json", "--log", folder / "run.h5"});
  BOOST_TEST_REQUIRE(succeeded(outcome));
  const auto result = nlohmann::json::parse(outcome.output);
  const auto log = runlog::read(folder / "run.h5");
  const auto& steps = log.steps.at("total").at(0);
  BOOST_TEST(steps.size() == 7U);
  BOOST_TEST(result["images_per_second"].get<double>() == 40 / std::reduce(steps.begin() + 2, steps.end()),
             boost::test_tools::tolerance(1e-9));
  BOOST_TEST(result["images_per_second"] == log.summary.images_per_second);
  BOOST_TEST(result["parameters"] == 390'410);
  BOOST_TEST(result["loss"] == log.steps.at("loss")[0].back());
  BOOST_TEST(log.steps.at("loss")[0].back() < log.steps.at("loss")[0].front());
  double phases = 0;
  for (const char* phase : runlog::kPhases) phases += log.steps.at(phase)[0][3];
  BOOST_TEST(phases == steps[3], boost::test_tools::tolerance(1e-9));
  BOOST_TEST(log.summary.provenance.at("program_hash") ==
             runlog::hash_file(launcher::sibling_program("tare-train")));
}

BOOST_AUTO_TEST_CASE(warm_up_steps_train_too) {
  const auto weights_after = [&](const char* warmup, const char* steps, const char* seed) {
    const auto file = folder / "w.h5";
    BOOST_TEST_REQUIRE(succeeded(
        train({"--warmup", warmup, "--steps", steps, "--seed", seed, "--batch-size", "4", "--save", file})));
    return nlohmann::json::parse(
        train({"--init", file, "--warmup", "0", "--steps", "1", "--batch-size", "4", "--json"})
            .output)["loss"];
  };
  const auto loss = weights_after("2", "1", "5");
  BOOST_TEST(loss == weights_after("0", "3", "5"));
  BOOST_TEST(loss != weights_after("0", "1", "5"));
  BOOST_TEST(loss != weights_after("0", "3", "6"));
}

BOOST_AUTO_TEST_CASE(bad_usage_is_refused_before_training) {
  const std::vector<std::pair<Command, std::string>> cases{
      {{"--model", "lenet"}, "this build has mnist-cnn, resnet50"},
      {{"--device", "gpu"}, "'gpu' is not available"},
      {{"--batch-size", "0"}, "--batch-size: '0' is not a number from 1"},
      {{"--lr", "nan"}, "--lr"},
      {{"--steps", "3", "--epochs", "1"}, "excludes"},
      {{"--epochs", "1"}, "synthetic data has no epochs"},
      {{"--data", folder / "absent"}, "no such file or folder"},
      {{"--data", write("notes.txt", "hello")}, "not an HDF5 file"},
      {{"--init", folder / "absent.h5"}, "No such file"},
      {{"--save", folder / "absent" / "w.h5"}, "cannot write"},
      {{"--save", folder / "a.h5", "--log", folder / "a.h5"}, "would overwrite"}};
  for (const auto& [arguments, message] : cases) BOOST_TEST(refused(train(arguments), message));
}

BOOST_AUTO_TEST_CASE(a_run_that_diverges_gives_no_figure) {
  const auto outcome = train({"--optimizer", "sgd", "--lr", "1000", "--steps", "30", "--batch-size", "8",
                              "--log", folder / "run.h5"});
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.errors, "diverged"));
  BOOST_TEST(fs::is_empty(folder));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
