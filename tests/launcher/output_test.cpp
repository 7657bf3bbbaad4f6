#include "launcher/step/output.hpp"

#include "launcher/step/symptoms.hpp"
#include "launcher/step/verify.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

using namespace launcher;

BOOST_FIXTURE_TEST_SUITE(output_test, Scratch)

BOOST_AUTO_TEST_CASE(a_metric_is_its_last_match_or_their_mean) {
  const auto output =
      write("out", "rate: 100\rrate: 2\r\n" + std::string(3'000'000, 'x') + "\nrate: 4 and rate: 9.");
  MetricSpec metric{.name = "rate", .pattern = "rate: ([0-9.]+)"};
  BOOST_TEST(read_metric(metric, {output}) == 9);
  metric.matches = "mean";
  metric.skip = 1;
  BOOST_TEST(read_metric(metric, {output}) == 5);
  metric.skip = 4;
  BOOST_TEST(contains(refusal_of<std::runtime_error>([&] { read_metric(metric, {output}); }), "only 4"));
}

BOOST_AUTO_TEST_CASE(a_part_of_a_number_is_no_figure) {
  for (const char* line : {"rate: 1.2e+03", "rate: 1,234.5", "rate: 1.2.3", "rate: 1:23.5"})
    BOOST_TEST(contains(refusal_of<std::runtime_error>(
                            [&] { read_metric({.pattern = "rate: ([0-9.]+)"}, {write("out", line)}); }),
                        "number"),
               line);
  for (const char* line : {"1.2e+03 it/s", "1,234 it/s", "took -3 it/s"})
    BOOST_TEST(contains(refusal_of<std::runtime_error>(
                            [&] { read_metric({.pattern = "([0-9.]+) it/s"}, {write("out", line)}); }),
                        "only a part"),
               line);
  BOOST_TEST(contains(refusal_of<std::runtime_error>(
                          [&] { read_metric({.pattern = "rate: (\\S+)"}, {write("out", "rate: nan")}); }),
                      "not a finite"));
}

// Those that take hardware or a broken installation, and so cannot be staged on the test cluster.
BOOST_AUTO_TEST_CASE(known_failures_get_their_remedy) {
  const std::map<std::string, std::string> remedies{
      {"[cli_0]: write_line error; fd=10 buf=:cmd=init pmi_version=1\nPMI: Bad file descriptor",
       "closed the descriptor"},
      {"Framework: psec\nComponent: munge", "PMIX_MCA_psec"},
      {"PMIX ERROR: OUT-OF-RESOURCE in file gds_ds12_lock_pthread.c", "PMIX_MCA_gds"},
      {"OPAL ERROR: Unreachable in file ext3x_client.c", "appear as root"},
      {"was unable to locate\nan executable \"srun\"", "tare starts each rank itself"},
      {"Read -1, expected 4194304, errno = 1", "single_copy"},
      {"NCCL WARN Bootstrap : no socket interface found", "`interface`"},
      {"NCCL WARN Cuda failure 'invalid device ordinal'", "by the node"},
      {"NCCL WARN Duplicate GPU detected : rank 1 and rank 0", "LOCAL_RANK"},
      {"Call to ibv_reg_mr failed with error Cannot allocate memory", "locked memory"},
      {"libc.so.6: version `GLIBC_2.34' not found (required by /.singularity.d/libs/libGLX.so.0)",
       "newer C library"},
      {"error while loading shared libraries: libcuda.so.1: cannot open shared object file",
       "driver is not in the container"},
      {"proot error: execve(\"/usr/bin/python\"): No such file or directory", "stage ="},
      {"FATAL: failed to find loop device: could not attach image file", "loop devices"},
      {"Unable to create file (unable to lock file, errno = 37)", "HDF5_USE_FILE_LOCKING"},
      {"Detected 1 oom_kill event in StepId=7.0", "--mem"}};
  for (const auto& [output, remedy] : remedies) {
    const auto* symptom = symptom_in(output);
    BOOST_TEST(contains(symptom != nullptr ? symptom->remedy : "", remedy), output);
  }
  BOOST_TEST(symptom_in("Segmentation fault") == nullptr);
}

BOOST_AUTO_TEST_CASE(a_run_in_another_mode_is_refused) {
  auto log = example_log("udocker", 1, 100);
  log.ranks[0]["container"] = "udocker-F3";
  BOOST_TEST(contains(refusal_of<std::runtime_error>([&] { verify(log, {1, 1, "udocker-P1"}); }),
                      "it saw 'udocker-F3', not 'udocker-P1'"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
