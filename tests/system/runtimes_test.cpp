#include <set>

#include "tests/system/cluster.hpp"

namespace tare::test {
namespace {

struct Runtimes : Cluster {
  // Runs the study, and gives what each arm's ranks saw of their container.
  [[nodiscard]] runlog::Labels containers_of(const fs::path& file, int ranks, size_t hosts) const {
    BOOST_TEST_REQUIRE(succeeded(run(file)));
    runlog::Labels containers;
    std::set<double> losses;
    for (const auto& path : logs()) {
      const auto log = runlog::read(path);
      std::set<std::string> seen;
      for (const auto& rank : log.ranks) seen.insert(rank.at("host"));
      BOOST_TEST(log.summary.ranks == ranks);
      BOOST_TEST(seen.size() == hosts);
      containers[log.summary.runtime] = log.summary.provenance.at("container");
      losses.insert(log.summary.figures.at("loss"));
    }
    BOOST_TEST(losses.size() == 1U, "every arm does the same arithmetic");
    for (const auto tables = report({results}); const auto& row : tables["overhead"])
      BOOST_TEST(row["verdict"] != "confounded", row.dump());
    return containers;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runtimes_test, Runtimes)

BOOST_AUTO_TEST_CASE(every_runtime_trains_on_two_nodes_in_the_twin) {
  std::string runtimes = "[scale]\nnodes = 2\n";
  runlog::Labels expected;
  for (const auto& kind : usable({"native", "apptainer", "singularity", "charliecloud", "podman"})) {
    runtimes += fmt::format("[runtime.{}]\n", kind);
    expected[kind] = kind;
  }
  for (const std::string mode : {"P1", "P2", "F1", "F2", "F3", "F4", "S1"}) {
    runtimes += fmt::format("[runtime.{0}]\nkind = 'udocker'\nmode = '{0}'\n", mode);
    expected[mode] = "udocker-" + mode;
  }
  BOOST_TEST((containers_of(study(runtimes, 1, fmt::format("steps = 3\ndata = '{}'", fashion_mnist())), 2,
                            2) == expected));

  std::map<std::string, runlog::RunLog> arms;
  for (const auto& path : logs()) arms[path.stem()] = runlog::read(path);
  for (const auto& arm : usable({"apptainer", "singularity", "charliecloud", "podman", "P1"})) {
    BOOST_TEST((arms[arm].library_hashes == arms["native"].library_hashes),
               arm << " loads the host's libraries");
    BOOST_TEST(arms[arm].summary.provenance["program_hash"] ==
               arms["native"].summary.provenance["program_hash"]);
  }
  BOOST_TEST(contains(arms["singularity"].summary.provenance["runtime_version"], "singularity"));
  BOOST_TEST(arms["P1"].summary.provenance["traced"] == "yes");
}

BOOST_AUTO_TEST_CASE(every_runtime_trains_on_two_nodes_in_an_image_file) {
  BOOST_TEST_REQUIRE(
      succeeded(tare({"image", "build", "--runtime", "apptainer", "-o", folder / "twin.sif"})));
  BOOST_TEST_REQUIRE(succeeded(tare({"image", "build", "--runtime", "udocker", "-o", folder / "twin.tar"})));
  const auto file = study(
      "[scale]\nnodes = 2\n[runtime.native]\n[runtime.apptainer]\nimage = 'twin.sif'\n"
      "[runtime.singularity]\nimage = 'twin.sif'\n[runtime.udocker]\nimage = 'twin.tar'");
  const runlog::Labels expected{{"native", "native"},
                                {"apptainer", "apptainer"},
                                {"singularity", "singularity"},
                                {"udocker", "udocker-P1"}};
  BOOST_TEST((containers_of(file, 2, 2) == expected));
  fs::resize_file(folder / "twin.tar", 1024);
  BOOST_TEST(refused(run(file), "runtime.udocker.image: changed from"));
}

BOOST_AUTO_TEST_CASE(an_image_is_fetched_once_and_pinned_by_its_digest) {
  require_program("docker-registry");
  const auto host = fmt::format("127.0.0.1:{}", free_port());
  const auto settings = write(
      "registry.yml",
      fmt::format("version: 0.1\nstorage: {{filesystem: {{rootdirectory: {}}}}}\nhttp: {{addr: '{}'}}\n",
                  (folder / "store").string(), host));
  Background registry({"docker-registry", "serve", settings}, folder / "registry.log");
  BOOST_TEST_REQUIRE(succeeded(tare({"image", "build", "--runtime", "podman", "-o", folder / "root.tar"})));
  BOOST_TEST_REQUIRE(
      eventually([&] { return contains(read_text(folder / "registry.log"), "listening on"); }));
  const auto address = fmt::format("docker://{}/twin:1", host);
  launcher::output_of({{"skopeo", "copy", "--dest-tls-verify=false", "--dest-compress-level=1",
                        "tarball:" + (folder / "root.tar").string(), address}});
  const auto digest =
      launcher::output_of({{"skopeo", "inspect", "--tls-verify=false", "--format={{.Digest}}", address}});

  std::string runtimes;
  for (const auto& kind : usable({"apptainer", "charliecloud", "podman", "udocker"}))
    runtimes += fmt::format("[runtime.{}]\nimage = '{}'\n", kind, address);
  BOOST_TEST(refused(run(study(launcher::replaced(runtimes, "twin:1", "twin:2"))), "cannot find docker://"));
  BOOST_TEST(containers_of(study("warm_up = false\n[runtime.native]\n" + runtimes), 1, 1).size() ==
             4 + usable({"podman"}).size());
  BOOST_TEST(std::ranges::count_if(files_below(results / "images", ".tar"),
                                   [](const fs::path& file) { return file.stem() == "image"; }) == 1);
  registry.end(SIGKILL);
  BOOST_TEST(succeeded(run(study("warm_up = false\n[runtime.native]\n" + runtimes, 2))));
  for (const auto& log : logs()) {
    if (log.stem() != "native")
      BOOST_TEST(runlog::read_summary(log).provenance.at("image_hash") + '\n' == digest);
  }
}

BOOST_AUTO_TEST_CASE(the_hosts_trainer_goes_into_an_image_without_one) {
  for (const char* file : {"bare/etc/passwd", "bare/etc/group", "bare/bin/sh", "bare/tmp/.keep",
                           "bare/proc/.keep", "bare/dev/.keep", "bare/sys/.keep"})
    write(file, "");
  const auto file = study(
      "[scale]\nnodes = 2\n[runtime.native]\n[runtime.apptainer]\nimage = 'bare'\ntrainer = 'bind'\n"
      "[runtime.udocker]\nimage = 'bare'\ntrainer = 'bind'");
  BOOST_TEST(containers_of(file, 2, 2).size() == 3U);
}

BOOST_AUTO_TEST_CASE(ranks_that_share_a_node_get_one_transport_in_every_arm) {
  results = folder / "it's \"50%j\" #é $HOME";
  const auto file = study(
      "[scale]\nnodes = 2\nranks_per_node = 2\n[runtime.native]\n[runtime.apptainer]\n[runtime.udocker]");
  BOOST_TEST(containers_of(file, 4, 2).size() == 4U);
  for (const auto& path : logs()) {
    const auto transport = runlog::read_summary(path).provenance.at("transport");
    BOOST_TEST(static_cast<bool>(contains(transport, "no-single-copy")) == (path.stem() != "native-default"),
               transport);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
