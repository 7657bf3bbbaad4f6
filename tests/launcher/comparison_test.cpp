#include "launcher/evidence/comparison.hpp"

#include <fmt/format.h>

#include "tests/support/support.hpp"

namespace tare::test {
namespace {

using launcher::Trace;

Trace trace_of(const std::vector<launcher::Sighting>& files) {
  Trace trace;
  for (const auto& file : files) trace.files[file.path] = file;
  return trace;
}

launcher::Sighting data(const std::string& path, const std::string& hash) {
  return {.path = path, .size = 1, .hash = hash};
}
launcher::Sighting code(const std::string& path, const std::string& hash) {
  return {.path = path, .size = 1, .hash = hash, .is_code = true};
}

launcher::Differences compare(const Trace& arm, const Trace& baseline, bool own_software = false) {
  return launcher::compare(arm, baseline,
                           {"/home/me/study", "/home/me", own_software, folder_of_chance(baseline)});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(comparison_test)

BOOST_AUTO_TEST_CASE(exactly_the_contents_that_one_side_lacks_are_named) {
  Dice dice;
  for (int round = 0; round < 200; ++round) {
    std::vector<launcher::Sighting> arm;
    std::vector<launcher::Sighting> baseline;
    std::set<std::string> missed;
    std::set<std::string> extra;
    for (int number = dice.between(0, 12); number > 0; --number) {
      const auto path = fmt::format("/data/{}", number);
      const int fate = dice.between(0, 4);
      if (fate != 0) baseline.push_back(data(path, path));
      if (fate != 1)
        arm.push_back(data(fate == 2 ? "/moved" + path : path, fate == 3 ? "other" + path : path));
      if (fate == 1 || fate == 3) missed.insert(path);
      if (fate == 0 || fate == 3) extra.insert(path);
    }
    const auto found = compare(trace_of(arm), trace_of(baseline));
    BOOST_TEST((std::set(found.missed.begin(), found.missed.end()) == missed));
    BOOST_TEST((std::set(found.extra.begin(), found.extra.end()) == extra));
  }
}

BOOST_AUTO_TEST_CASE(a_file_without_a_hash_goes_by_its_name_size_and_date) {
  const launcher::Sighting large{.path = "/data/large", .size = 9, .changed_ns = 5};
  auto newer = large;
  BOOST_TEST(!compare(trace_of({newer}), trace_of({large})).has_files());
  ++newer.changed_ns;
  BOOST_TEST(compare(trace_of({newer}), trace_of({large})).has_files());
}

BOOST_AUTO_TEST_CASE(an_arm_with_its_own_software_is_held_to_the_inputs_alone) {
  const auto baseline = trace_of({code("/apps/lmp/bin/lmp", "a"), data("/apps/lmp/share/table", "b"),
                                  data("/etc/mpi.conf", "c"), data("/home/me/.config/x", "d"),
                                  data("/home/me/study/run.py", "e"), data("/home/me/study/input", "f"),
                                  data("/scratch/mesh", "g")});
  const auto found =
      compare(trace_of({code("/usr/bin/lmp", "z"), data("/usr/share/table", "y")}), baseline, true);
  BOOST_TEST((found.missed == Command{"/home/me/study/input", "/scratch/mesh"}));
  BOOST_TEST(found.extra.empty());
  BOOST_TEST((found.software == Command{"lmp"}));
}

BOOST_AUTO_TEST_CASE(files_that_are_picked_by_chance_count_only_if_an_arm_read_none) {
  const auto baseline = of_two_runs(trace_of({data("/set/a/1", "1"), data("/settings", "s")}),
                                    trace_of({data("/set/b/2", "2"), data("/settings", "s")}));
  BOOST_TEST(folder_of_chance(baseline) == "/set");
  BOOST_TEST(!compare(trace_of({data("/set/c/3", "3"), data("/settings", "s")}), baseline).has_files());
  BOOST_TEST((compare(trace_of({data("/set/c/3", "3")}), baseline).missed == Command{"/settings"}));
  BOOST_TEST((compare(trace_of({data("/settings", "s")}), baseline).missed == Command{"/set/b/2"}));
}

BOOST_AUTO_TEST_CASE(a_source_that_only_filled_a_cache_is_not_missed) {
  const auto cached = trace_of({data("/lib/x.pyc", "2")});
  BOOST_TEST(compare(cached, trace_of({data("/lib/x.py", "1")})).has_files());
  BOOST_TEST(!compare(cached, of_two_runs(trace_of({data("/lib/x.py", "1")}), cached)).has_files());
}

BOOST_AUTO_TEST_CASE(inputs_are_the_studys_files_and_data_from_elsewhere) {
  const auto trace =
      trace_of({data("/home/u/s/in", "a"), data("/scratch/mesh", "b"), data("/etc/app.conf", "c"),
                data("/home/u/.cache/x", "d"), data("/images/7.jpg", "e")});
  const auto inputs =
      launcher::inputs_of(trace, {.study = "/home/u/s", .home = "/home/u", .chance = "/images"});
  BOOST_TEST((inputs.size() == 2 && inputs.contains("/home/u/s/in") && inputs.contains("/scratch/mesh")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
