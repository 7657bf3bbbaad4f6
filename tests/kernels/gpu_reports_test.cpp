#include "kernels/cuda/reports.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

using namespace kernels::cuda;

BOOST_AUTO_TEST_SUITE(gpu_reports_test)

// The lines follow the formats in NCCL's transports.
BOOST_AUTO_TEST_CASE(transports_are_read_from_nccl_s_log) {
  BOOST_TEST(
      transports_in("n1:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM/read\n"
                    "n1:7:9 [0] NCCL INFO Channel 01/0 : 0[0] -> 1[1] via P2P/CUMEM\n"
                    "n1:7:9 [0] NCCL INFO Channel 00/0 : 7[3] -> 0[0] [receive] via NET/IB/2/GDRDMA\n") ==
      "NET/IB/GDRDMA + P2P/CUMEM");
  BOOST_TEST(transports_in("Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0\nChannel 00 : 0[0] -> 1[1] "
                           "via SHM/direct/direct") == "NET/Socket + SHM/direct");
  BOOST_TEST(transports_in("NCCL INFO plugin loaded via dlopen\n") == "unknown");
}

BOOST_AUTO_TEST_CASE(nvls_is_named_only_once_it_is_used) {
  const std::string offered =
      "NCCL INFO NVLS multicast support is available on dev 0 (NVLS_NCHANNELS 16)\n"
      "NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n";
  BOOST_TEST(transports_in(offered) == "P2P/CUMEM");
  BOOST_TEST(transports_in(offered +
                           "NCCL INFO NVLS comm 0x55d0 headRank 0 nHeads 8 nvlsRanks 8 buffSize 1048576\n") ==
             "NVLS + P2P/CUMEM");
}

BOOST_AUTO_TEST_CASE(readings_of_an_idle_card_are_left_out) {
  std::vector<Reading> readings{{345, 70'000, 0x1}};
  BOOST_TEST(summarize(readings).empty());
  readings.push_back({1980, 400'400, 0});
  BOOST_TEST(summarize(readings).at("gpu_throttling") == "none");
  readings.insert(readings.end(), {{1500, 700'000, 0x4}, {1700, 650'600, 0x20}});
  const auto labels = summarize(readings);
  BOOST_TEST(labels.at("gpu_clock_mhz") == "1700");
  BOOST_TEST(labels.at("gpu_power_w") == "651");
  BOOST_TEST(labels.at("gpu_throttling") == "power cap + temperature");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
