#include "tests/support/support.hpp"

namespace tare::test {

// These run only in the process that the test below starts.
BOOST_AUTO_TEST_SUITE(staged, *boost::unit_test::disabled())
BOOST_AUTO_TEST_CASE(passes) { BOOST_TEST(true); }
BOOST_AUTO_TEST_CASE(fails) { BOOST_ERROR("a staged failure"); }
BOOST_AUTO_TEST_CASE(throws) { throw std::runtime_error("a staged failure"); }
BOOST_AUTO_TEST_CASE(skips) { skip("staged"); }
BOOST_AUTO_TEST_CASE(fails_and_skips) {
  BOOST_ERROR("a staged failure");
  skip("staged");
}
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(skip_test)

BOOST_AUTO_TEST_CASE(a_skip_hides_no_earlier_failure) {
  const auto run = [](const std::string& cases) {
    return launcher::run({{launcher::sibling_program("test-support"), "--run_test=staged/" + cases}});
  };
  BOOST_TEST(run("passes,skips").status == 77);
  for (const char* cases : {"fails,skips", "throws,skips", "fails_and_skips"}) {
    const auto outcome = run(cases);
    BOOST_TEST(outcome.status == 1);
    BOOST_TEST(contains(outcome.output, "a staged failure"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
