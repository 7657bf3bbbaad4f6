#include "tests/system/starters.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(starters_test, Starters)

BOOST_AUTO_TEST_CASE(gromacs_runs_with_no_wrapper) {
  require_program("gmx_mpi");
  check_starter("gromacs", {{"edge = 5 ", "edge = 3 "}, {"steps = 1000", "steps = 10"}});
  BOOST_TEST(files_below(results, ".log").size() >= 6U, "each run's md.log is kept");
}

BOOST_AUTO_TEST_CASE(hpl_runs_with_no_wrapper) {
  require_program("hpcc");
  check_starter("hpl", {{"n = 2000", "n = 100"}, {"nb = 128", "nb = 16"}});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
