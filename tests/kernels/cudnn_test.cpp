#include "kernels/cuda/cudnn.hpp"

#include <algorithm>

#include "kernels/describe.hpp"
#include "tests/support/support.hpp"
#include "trainer/model/models.hpp"

// The real cuDNN, which checks descriptors and suggests engines for a card that is only described.
namespace tare::test {

using namespace kernels;

namespace {

constexpr const char* kH100 = R"({"deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000,
  "cudaDeviceId": 0, "pciDeviceId": 9008, "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132,
  "warpSize": 32, "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "regsPerBlock": 65536,
  "maxRegistersPerSM": 65536, "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
  "smClockRateKHz": 1980000, "memClockRateKHz": 2619000, "l2CacheSize": 52428800, "totalGlobalMem": 85000000000})";

std::map<std::string, Convolution> convolutions_of_all_models() {
  static float bias = 0;
  std::map<std::string, Convolution> all;
  for (const auto& model : trainer::models()) {
    const auto graph = model.graph({256, model.image.height, model.image.width, model.image.channels});
    for (const auto& layer : graph.layers()) {
      if (layer.kind != trainer::LayerKind::convolution || layer.dense) continue;
      const Convolution operation{{graph.shape(layer.inputs[0])}, {layer.shape}, layer.window, {},
                                  {layer.bias ? &bias : nullptr}, layer.bias};
      all.emplace(describe(operation), operation);
    }
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cudnn_test)

BOOST_AUTO_TEST_CASE(every_convolution_has_deterministic_engines_on_an_h100) {
  for (const auto& [name, layer] : convolutions_of_all_models()) {
    for (const auto precision : {Precision::fp32, Precision::tf32, Precision::bf16, Precision::fp16}) {
      const auto offers = [&, &operation = layer](Direction direction, bool fused) {
        return !cuda::find_candidates(nullptr, {operation, direction, precision, 16, fused}, kH100).empty();
      };
      BOOST_TEST_CONTEXT(name << " in " << name_of(precision)) {
        for (const auto direction :
             {Direction::forward, Direction::input_gradient, Direction::weight_gradient})
          BOOST_TEST(offers(direction, false));
        // Without tensor cores, cuDNN fuses only some shapes.
        if (layer.bias.values != nullptr && precision != Precision::fp32)
          BOOST_TEST(offers(Direction::forward, true));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(fp32_gets_none_of_the_engines_that_round_to_tf32) {
  const Convolution layer{{{256, 56, 56, 64}}, {{256, 56, 56, 256}}};
  const auto names = [&](Precision precision) {
    std::vector<std::string> all;
    for (const auto& candidate : cuda::find_candidates(nullptr, {layer, {}, precision, 16}, kH100))
      all.push_back(candidate.name);
    return all;
  };
  const auto exact = names(Precision::fp32);
  const auto rounding = names(Precision::tf32);
  BOOST_TEST(std::ranges::count(exact, rounding.at(0)) == 0);
  BOOST_TEST(std::ranges::count(rounding, exact.at(0)) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
