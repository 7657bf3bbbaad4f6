#include <csignal>

#include <fcntl.h>

#include "tests/system/cluster.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(local_test, Cluster)

BOOST_AUTO_TEST_CASE(the_same_plan_runs_here_with_mpirun) {
  const auto outcome =
      run(study("[scale]\nnodes = [1, "
                "2]\n[runtime.native]\n[runtime.apptainer]\n[runtime.udocker]\n[site]\nscheduler = 'local'"));
  BOOST_TEST_REQUIRE(succeeded(outcome));
  BOOST_TEST(contains(outcome.output, "share one machine"));
  BOOST_TEST(logs().size() == 7U);  // native-default joins where two ranks share the machine
  BOOST_TEST(runlog::read_summary(logs().back()).ranks == 2);
  BOOST_TEST(succeeded(launcher::run({{"shellcheck", files_below(results, ".sbatch").at(0)}})));
  BOOST_TEST(!contains(launcher::output_of({{"scontrol", "show", "job"}}), "tare-"));
}

BOOST_AUTO_TEST_CASE(an_interrupted_study_goes_on) {
  const auto file = study("[runtime.native]\n[site]\nscheduler = 'local'", 6, "steps = 60");
  const launcher::Descriptor nothing("/dev/null", O_RDWR);
  for (const int signal : {SIGTERM, SIGKILL}) {
    const size_t before = logs().size();
    const pid_t process = launcher::spawn({launcher::sibling_program("tare"), "run", file, "-o", results},
                                          launcher::current_environment(), nothing, nothing, nothing);
    BOOST_TEST_REQUIRE(eventually([&] { return logs().size() > before; }));
    kill(process, signal);
    BOOST_TEST(launcher::wait_for(process, std::chrono::minutes(1)).value_or(0) != 0);
    if (signal == SIGTERM) BOOST_TEST(contains(tare({"status", results}).output, "no job active"));
  }
  BOOST_TEST(succeeded(run(file)));
  BOOST_TEST(logs().size() == 6U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
