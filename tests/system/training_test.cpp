#include "tests/system/cluster.hpp"
#include "trainer/model/models.hpp"
#include "trainer/model/weight_file.hpp"

namespace tare::test {
namespace {

nlohmann::json train_on(int nodes, const Command& arguments) {
  Command command{
      "srun",        "--mpi=pmix", fmt::format("--nodes={}", nodes), launcher::sibling_program("tare-train"),
      "--threads=1", "--json",     "--data=" + fashion_mnist()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return nlohmann::json::parse(launcher::output_of({command}));
}

std::vector<float> weights_in(const fs::path& file) {
  const auto& model = trainer::find_model("mnist-cnn");
  const auto layout = trainer::lay_out_weights(model.graph(model.image));
  std::vector<float> weights(layout.size);
  trainer::load_weights(file, layout, weights);
  return weights;
}

double distance(const std::vector<float>& one, const std::vector<float>& other) {
  double squares = 0;
  for (size_t index = 0; index < one.size(); ++index) squares += std::pow(one[index] - other[index], 2);
  return std::sqrt(squares);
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
  BOOST_TEST(distance(after(2, 3), alone) < 1e-3 * distance(after(1, 0), alone));
}

BOOST_AUTO_TEST_CASE(fashion_mnist_is_learnt_in_two_epochs_on_two_ranks) {
  const auto result = train_on(2, {"--epochs=2", "--eval", "--save", folder / "w.h5"});
  BOOST_TEST(result["ranks"] == 2);
  BOOST_TEST(result["evaluated_on"] == "test images");
  BOOST_TEST(result["accuracy"] >= 0.87, result.dump());
  const auto again = train_on(1, {"--steps=0", "--eval", "--batch-size=77", "--init", folder / "w.h5"});
  BOOST_TEST(std::abs(again["accuracy"].get<double>() - result["accuracy"].get<double>()) < 3e-4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
