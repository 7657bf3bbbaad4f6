#include <nlohmann/json.hpp>

#include "analysis/common/files.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(gpu_bundle_test, Scratch)

BOOST_AUTO_TEST_CASE(the_unpacked_bundle_gets_as_far_as_the_gpu) {
  const auto build = launcher::installation();
  launcher::output_of({{TARE_SOURCE_DIR "/share/gpu-bundle/pack", build, folder / "bundle.tar.xz"}});
  launcher::output_of({{"tar", "-C", folder, "-xf", folder / "bundle.tar.xz"}});
  // With nothing of the build in its environment, and any GPU hidden.
  const auto outcome =
      launcher::run({{variable("TARE_PYTHON"), folder / "tare-gpu-bundle/run.py", folder / "results.json"},
                     {{"PATH", "/usr/bin:/bin"}, {"HOME", folder}, {"CUDA_VISIBLE_DEVICES", ""}}});
  BOOST_TEST(outcome.status == 1, outcome.errors);
  const auto results = nlohmann::json::parse(read_text(folder / "results.json"));
  BOOST_TEST(results.size() == 13U);
  BOOST_TEST(contains(results["version"]["result"].get<std::string>(), "gpu: CUDA 1"));
  // The last two have first trained on two ranks of the CPU.
  for (const char* check :
       {"conformance", "resnet50 against eager PyTorch", "two ranks over mpi", "two ranks over nccl"})
    BOOST_TEST(contains(results[check]["result"].get<std::string>(), "tare-train: no GPU: "));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
