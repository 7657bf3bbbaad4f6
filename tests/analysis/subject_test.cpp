#include "tests/analysis/studies.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(subject_test, Studies)

BOOST_AUTO_TEST_CASE(arms_that_are_no_containers_are_not_called_runtimes) {
  for (const auto& [speed, advice] : std::map<double, std::string>{{3, "Use icx, which takes the least time"},
                                                                   {1, "You may as well use icx"},
                                                                   {0.5, "Stay with gcc"}}) {
    make({.arms = {"gcc", "icx"}, .nodes = {1, 2}, .change = [factor = speed](auto& run, auto&) {
            run.provenance["container"] = "native";
            run.provenance["program_hash"] = run.runtime;
            if (run.runtime == "icx") run.images_per_second *= factor;
          }});
    const auto text = tare({"report", folder, "--table", "all"}).output;
    BOOST_TEST(contains(text, advice));
    BOOST_TEST(contains(report({folder})["captions"]["scaling"].get<std::string>(), "the same program"));
    BOOST_TEST((!contains(text, "runtime") && !contains(text, "Runtime")), text);
  }
}

BOOST_AUTO_TEST_CASE(containers_are) {
  make({.nodes = {1, 2}, .change = [](auto& run, auto&) { run.provenance["container"] = run.runtime; }});
  BOOST_TEST(contains(report({folder})["captions"]["scaling"].get<std::string>(), "the same runtime"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
