#include "launcher/script/script.hpp"

#include "launcher/script/quoting.hpp"
#include "tests/support/support.hpp"

namespace tare::test {

using namespace launcher;

BOOST_FIXTURE_TEST_SUITE(script_test, Scratch)

BOOST_AUTO_TEST_CASE(any_text_reaches_the_command_as_it_is) {
  Dice dice;
  for (int round = 0; round < 10; ++round) {
    Script script{
        .study = dice.awkward_text() + "\nexit 9", .results = "/" + dice.awkward_text(), .task = "${1-}"};
    Command command{"printf", "%s:end:"};
    std::string expected;
    for (int word = 0; word < 50; ++word) {
      command.push_back(dice.awkward_text() +
                        (dice.toss() ? script.results + "/" + dice.awkward_text() : ""));
      expected += command.back() + ":end:";
    }
    script.allocations = {{{dice.awkward_text(), {shell_line(command, script.results)}}}};
    BOOST_TEST(output_of({{"bash", write("job.sh", render(script)), "0"}}) == expected);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_run_fails_its_job_but_not_the_other_runs) {
  const Script script{.results = folder,
                      .task = "${1-}",
                      .allocations = {{{"a", {"false", "echo next"}}}, {{"b", {"true"}}}}};
  const auto file = write("job.sh", render(script));
  const auto outcome = run({{"bash", file, "0"}});
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(outcome.output == "next\n");
  BOOST_TEST(run({{"bash", file, "1"}}).status == 0);
  BOOST_TEST(run({{"bash", file}}).status == 2);
}

BOOST_AUTO_TEST_CASE(directives_follow_sbatchs_rules) {
  BOOST_TEST(sbatch_option("job-name", R"(a "b" \ #$c)") == R"(--job-name="a \"b\" \\ #$c")");
  BOOST_TEST(literal_in_output_pattern("/50%j") == "/50%%j");
  BOOST_TEST(contains(refusal_of([] { sbatch_option("qos", "a\n#SBATCH"); }), "line break"));
  BOOST_TEST(contains(refusal_of([] { literal_in_output_pattern("a\\b"); }), "backslash"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
