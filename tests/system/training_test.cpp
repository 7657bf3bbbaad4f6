#include "tests/system/cluster.hpp"
#include "tests/trainer/runs.hpp"

namespace tare::test {
namespace {

nlohmann::json train_on(int nodes, const Command& arguments) {
  Command command{
      "srun",        "--mpi=pmix", fmt::format("--nodes={}", nodes), launcher::sibling_program("tare-train"),
      "--threads=1", "--json",     "--data=" + fashion_mnist()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return nlohmann::json::parse(launcher::output_of({command}));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(training_test, Cluster)

BOOST_AUTO_TEST_CASE(two_ranks_with_half_a_batch_make_the_update_of_one) {
  const auto after = [&](int ranks, int steps) {
    train_on(ranks, {fmt::format("--batch-size={}", 64 / ranks), fmt::format("--steps={}", steps),
                     "--warmup=0", "--optimizer=momentum", "--lr=0.1", "--save", folder / "w.h5"});
    return weights_in(folder / "w.h5");
  };
  const auto alone = after(1, 3);
  BOOST_TEST(gap(after(2, 3), alone) < 1e-3 * gap(after(1, 0), alone));
}

BOOST_AUTO_TEST_CASE(fashion_mnist_is_learnt_in_two_epochs_on_two_ranks) {
  const auto result = train_on(2, {"--epochs=2", "--eval", "--save", folder / "w.h5"});
  BOOST_TEST(result["ranks"] == 2);
  BOOST_TEST(result["evaluated_on"] == "test images");
  BOOST_TEST(result["accuracy"] >= 0.87, result.dump());
  const auto again = train_on(1, {"--steps=0", "--eval", "--batch-size=77", "--init", folder / "w.h5"});
  BOOST_TEST(std::abs(again["accuracy"].get<double>() - result["accuracy"].get<double>()) < 3e-4);
}

BOOST_AUTO_TEST_CASE(the_asynchronous_and_the_averaging_strategy_learn_it_too) {
  const auto downpour = train_on(2, {"--epochs=2", "--eval", "--strategy=downpour"});
  BOOST_TEST(downpour["accuracy"] >= 0.85, downpour.dump());
  BOOST_TEST(downpour["staleness"] > 0.5);
  const auto average = train_on(2, {"--epochs=2", "--eval", "--strategy=average"});
  BOOST_TEST(average["accuracy"] >= 0.85, average.dump());
}

BOOST_AUTO_TEST_CASE(slurm_s_warning_signal_writes_a_checkpoint) {
  const auto file = folder / "checkpoint.h5";
  const auto job = launcher::output_of(
      {{"sbatch", "--parsable", "--nodes=2", "--output", folder / "job.out", "--wrap",
        fmt::format("srun --mpi=pmix {} --threads=1 --steps=1000000 --checkpoint={} --kernels={}",
                    launcher::sibling_program("tare-train").string(), file.string(),
                    (folder / "kernels.json").string())}});
  const auto id = job.substr(0, job.find_first_of(";\n"));
  BOOST_TEST(eventually([&] { return fs::exists(folder / "kernels.json"); }));
  launcher::output_of({{"scancel", "--signal=USR1", id}});
  BOOST_TEST(eventually([&] { return fs::exists(file); }));
  launcher::output_of({{"scancel", id}});
  BOOST_TEST(eventually(queue_is_empty));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
