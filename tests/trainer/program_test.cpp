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

BOOST_AUTO_TEST_CASE(kernels_are_measured_once_and_then_replayed) {
  const auto file = folder / "kernels.json";
  const auto choices_of = [&](const char* batch) {
    BOOST_TEST_REQUIRE(succeeded(
        train({"--steps", "1", "--batch-size", batch, "--kernels", file, "--log", folder / "run.h5"})));
    return runlog::read_summary(folder / "run.h5").provenance.at("kernel_choices");
  };
  const auto measured = choices_of("8");
  BOOST_TEST(measured == runlog::hash_file(file));
  auto other = nlohmann::json::parse(runlog::read_text(file));
  BOOST_TEST(other.size() == 6U);  // three passes of conv2 and conv3
  for (auto& choice : other) choice = choice == "onednn" ? "own" : "onednn";
  write("kernels.json", other.dump(2) + '\n');
  BOOST_TEST(choices_of("8") == runlog::hash_file(file));
  BOOST_TEST(runlog::hash_file(file) != measured);
  BOOST_TEST(refused(train({"--batch-size", "9", "--kernels", file}),
                     "was made for another model, batch or precision"));
}

BOOST_AUTO_TEST_CASE(the_profile_names_each_layer) {
  const auto output = train({"--steps", "2", "--profile"}).output;
  for (const char* part : {"conv2 ", "fc2 ", "max-pool", "% peak", "whole step"})
    BOOST_TEST(contains(output, part));
}

BOOST_AUTO_TEST_CASE(bad_usage_is_refused_before_training) {
  const std::vector<std::pair<Command, std::string>> cases{
      {{"--model", "lenet"}, "this build has mnist-cnn, alexnet"},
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
  const auto outcome = train({"--optimizer", "sgd", "--lr", "1000", "--weight-decay", "1000", "--steps", "30",
                              "--batch-size", "8", "--log", folder / "run.h5"});
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.errors, "diverged"));
  BOOST_TEST(fs::is_empty(folder));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
