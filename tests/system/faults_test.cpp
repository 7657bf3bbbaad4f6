#include "tests/system/cluster.hpp"

// Fakes appear here only to inject a fault. All around them is real.
namespace tare::test {
namespace {

struct Faults : Cluster {
  void expect_failure(const Outcome& outcome, std::string_view reason) const {
    BOOST_TEST(outcome.status == 1);
    BOOST_TEST(contains(outcome.errors, reason));
    BOOST_TEST(logs().empty());
    BOOST_TEST(contains(tare({"report", results, "--format", "json"}).output, "the run failed"));
  }

  // A command that passes its arguments on to the real one, after `mischief`.
  void tamper_with(const std::string& command, std::string_view mischief) const {
    write_program("bin/" + command, fmt::format("{}\nexec '{}' \"$@\"", mischief,
                                                launcher::find_program(command).value_or("").string()));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults_test, Faults)

BOOST_AUTO_TEST_CASE(ranks_that_do_not_find_each_other_fail) {
  expect_failure(run(study("[runtime.native]\n[scale]\nnodes = 2\n[site]\nmpi = 'none'")),
                 "MPI sees this one alone");
}

BOOST_AUTO_TEST_CASE(a_cleaned_environment_fails) {
  expect_failure(run(study("[runtime.apptainer]\noptions = ['--cleanenv']\n[scale]\nnodes = 2")),
                 "it ran on 1 rank, not the 2 planned");
}

BOOST_AUTO_TEST_CASE(a_run_outside_its_container_fails) {
  const auto escape = fmt::format(R"(if [[ $1 == exec ]]; then
    while [[ $1 != */tare-train ]]; do shift; done
    exec '{}' "${{@:2}}"
  fi)",
                                  launcher::sibling_program("tare-train").string());
  tamper_with("apptainer", escape);
  expect_failure(run(study("[runtime.apptainer]"), with_own_programs()),
                 "did not run in its container: it saw 'native'");
  tamper_with("apptainer", "export APPTAINER_CONTAINER=pretended\n" + escape);
  expect_failure(run(study("[runtime.apptainer]"), with_own_programs()),
                 "its root is not this study's twin image");
  BOOST_TEST(succeeded(run(study("[runtime.apptainer]"))),
             "once mended, the same command finishes the study");
}

BOOST_AUTO_TEST_CASE(a_run_that_hangs_is_stopped) {
  expect_failure(run(study("timeout = '0:01'\n[runtime.native]", 1, "steps = 1000000")),
                 "no end after 00:00:01");
  BOOST_TEST(queue_is_empty());
}

BOOST_AUTO_TEST_CASE(a_job_whose_sbatch_reported_failure_is_not_submitted_twice) {
  write_program("bin/sbatch", fmt::format("'{}' \"$@\" >/dev/null; echo 'Socket timed out' >&2; exit 1",
                                          launcher::find_program("sbatch").value_or("").string()));
  const auto file = study("[runtime.native]", 3);
  BOOST_TEST(contains(run(file, with_own_programs()).errors, "Socket timed out"));
  const auto again = run(file);
  BOOST_TEST(succeeded(again));
  BOOST_TEST(!contains(again.errors, "Submitted"));
  BOOST_TEST(logs().size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_damaged_log_is_run_again) {
  const auto file = study("[runtime.native]", 2);
  BOOST_TEST_REQUIRE(succeeded(run(file)));
  fs::resize_file(logs()[0], 2000);
  BOOST_TEST(contains(run(file).errors, "1 run left of 2"));
  const auto tables = report({results});
  BOOST_TEST(tables["throughput"][0]["n"] == 2);
  BOOST_TEST(tables["excluded"].size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_image_that_is_none_is_refused_before_submission) {
  write("junk", "not an image");
  for (const std::string runtime : {"apptainer", "udocker"}) {
    const auto outcome = run(study(fmt::format("[runtime.{}]\nimage = 'junk'", runtime)));
    BOOST_TEST(outcome.status != 0);
    BOOST_TEST(contains(outcome.errors, "cannot prepare the container of " + runtime));
    BOOST_TEST(!contains(outcome.errors, "Submitted"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
