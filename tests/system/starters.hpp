// Runs a starter as `tare init` writes it, with the real program and a smaller problem.
#pragma once

#include <set>

#include "launcher/script/quoting.hpp"
#include "tests/system/cluster.hpp"

namespace tare::test {

struct Starters : Cluster {
  void check_starter(const std::string& name, std::map<std::string, std::string> smaller) const {
    BOOST_TEST(std::ranges::count(
                   read_text(fs::path(TARE_SOURCE_DIR "/templates/starters") / name / "study.toml"), '\n') <
               30);
    BOOST_TEST_REQUIRE(succeeded(tare({"init", folder / name, "--starter", name})));
    auto text = read_text(folder / name / "study.toml");
    smaller["repeats = 6"] = "repeats = 1\nwarm_up = false";
    for (const auto& [from, to] : smaller) {
      BOOST_TEST_REQUIRE(contains(text, from));
      text = launcher::replaced(text, from, to);
    }
    BOOST_TEST_REQUIRE(succeeded(run(write(fs::path(name) / "study.toml", text))));
    const auto tables = report({results});
    std::set<std::string> compared;
    for (const auto& row : tables["overhead"]) {
      BOOST_TEST(row["verdict"] != "confounded", row.dump());
      compared.insert(fmt::format("{} {}", row["runtime"].get<std::string>(),
                                  launcher::replaced(row["group"]["nodes"].dump(), "\"", "")));
    }
    compared.erase("native-default 1");
    compared.erase("native-default 2");
    BOOST_TEST(compared == (std::set<std::string>{"apptainer 1", "apptainer 2", "udocker 1", "udocker 2"}),
               tables.dump());
    BOOST_TEST(tables["excluded"].empty(), tables["excluded"].dump());
  }
};

}  // namespace tare::test
