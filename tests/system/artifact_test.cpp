#include <pwd.h>
#include <unistd.h>

#include "analysis/runlog/failure.hpp"
#include "launcher/os/archive.hpp"
#include "launcher/text.hpp"
#include "tests/system/cluster.hpp"

namespace tare::test {

BOOST_FIXTURE_TEST_SUITE(artifact_test, Cluster)

BOOST_AUTO_TEST_CASE(an_export_gives_the_same_tables_with_or_without_names) {
  const std::string user = getpwuid(getuid())->pw_name;
  const auto file = shell_study(
      "hostname; ! mkdir once",
      fmt::format(
          "owner = '/home/{}/x'\n[scale]\nnodes = 2\n[runtime.native]\n[runtime.again]\nkind = 'native'\n"
          "[site]\naccount = 'grant-42'\nsbatch = ['--comment=me@uni.test']",
          user),
      "repeats = 2");
  BOOST_TEST_REQUIRE(succeeded(run(file)));
  runlog::write_failure(files_below(results / "runs", ".failed").at(0), {"staging failed: no room on node7"});
  const auto original = report({results});
  for (const bool anonymize : {false, true}) {
    const auto archive = folder / fmt::format("{}.tar.gz", anonymize);
    BOOST_TEST_REQUIRE(
        succeeded(tare({"export", results, "-o", archive, fmt::format("--anonymize={}", anonymize)})));
    const auto tables = report({archive});
    BOOST_TEST(tables["overhead"] == original["overhead"]);
    BOOST_TEST(tables["excluded"].size() == original["excluded"].size());

    const auto unpacked = folder / fmt::to_string(anonymize);
    launcher::extract(archive, unpacked);
    BOOST_TEST(tables == nlohmann::json::parse(read_text(unpacked / "tare-study/report.json")));
    std::string all;
    for (const auto& entry : fs::recursive_directory_iterator(unpacked))
      all += entry.is_regular_file() ? read_text(entry) : "";
    for (const auto& name : Command{"grant-42", "node1", "node2", "node7", "me@uni.test",
                                    fmt::format("/home/{}/x", user), launcher::host_name() + '\n'})
      BOOST_TEST((all.find(name) == std::string::npos) == anonymize, name);
  }
  BOOST_TEST(refused(tare({"export", results, "-o", folder / "true.tar.gz"}), "exists already"));
  fs::resize_file(logs().at(0), 3000);
  BOOST_TEST_REQUIRE(succeeded(tare({"export", results, "-o", folder / "cut.tar.gz", "--anonymize"})));
  BOOST_TEST(contains(report({folder / "cut.tar.gz"})["excluded"].dump(), "its log is damaged"));
  fs::remove(files_below(folder / "true", ".h5").at(0));
  launcher::make_archive(folder / "true", folder / "changed.tar.gz", true);
  BOOST_TEST(refused(tare({"report", folder / "changed.tar.gz"}), "changed since it was exported"));
  fs::resize_file(folder / "true.tar.gz", 3000);
  BOOST_TEST(refused(tare({"report", folder / "true.tar.gz"}), "cannot read"));
}

BOOST_AUTO_TEST_CASE(status_follows_a_study_to_its_end) {
  const auto file = shell_study(
      "echo took $ARM",
      "metric = { pattern = 'took (.+)', better = 'lower' }\n"
      "[runtime.native]\nenv = { ARM = 100 }\n[runtime.other]\nkind = 'native'\nenv = { ARM = 125 }",
      "repeats = 3");
  BOOST_TEST_REQUIRE(succeeded(tare({"run", file, "-o", results, "--detach"})));
  const auto lines = launcher::split(tare({"status", results, "--watch", "--json"}).output, "\n");
  BOOST_TEST(nlohmann::json::parse(lines.at(0))["runs_done"] < 6);
  const auto last = nlohmann::json::parse(lines.back());
  BOOST_TEST(last["runs_done"] == 6);
  BOOST_TEST(last["node_hours"] > 0);
  BOOST_TEST(std::abs(last["cells"][0]["provisional_overhead_pct"]["other"].get<double>() - 25) < 1e-9);
  const auto text = tare({"status", results}).output;
  BOOST_TEST(contains(text, "provisional"));
  BOOST_TEST(contains(text, "other +25.0%"));
  BOOST_TEST(succeeded(tare({"status", results, "--watch"}, {{"SLURM_CONF", folder / "absent"}})),
             "it ends without Slurm");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
