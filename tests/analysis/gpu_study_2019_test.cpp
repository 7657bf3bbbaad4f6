#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"
#include "tests/analysis/reports.hpp"

namespace tare::test {
namespace {

fs::path outside_data() {
  auto folder = variable("TARE_OUTSIDE_DATA");
  if (folder.empty()) skip("TARE_OUTSIDE_DATA does not name a folder with the 2019 study's logs");
  return folder;
}

void check_expected_rows(const Command& source) {
  const auto rows = report(
      source + Command{"--by", "data,model", "--scale", "gpus", "--baseline", "singularity"})["overhead"];
  const auto lines = analysis::split(read_text(outside_data() / "grupp-2019/expected.csv"), "\r\n");
  const auto header = analysis::split(lines.at(0), ",");
  BOOST_TEST_REQUIRE(rows.size() == lines.size() - 1);
  for (size_t index = 0; index < rows.size(); ++index) {
    auto row = rows[index];
    row.update(rows[index]["group"]);
    const auto expected = analysis::split(lines[index + 1], ",");
    for (size_t column = 0; column < header.size(); ++column) {
      const auto& actual = row[header[column]];
      // The file has six digits.
      BOOST_TEST(
          (actual.is_string() ? actual == expected[column] : near(actual, std::stod(expected[column]), 6e-6)),
          header[column] << " is " << actual << " in " << lines[index + 1]);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gpu_study_2019_test)

BOOST_AUTO_TEST_CASE(from_its_table) {
  check_expected_rows(
      {outside_data() / "grupp-2019/runs.csv", "--value", "images_per_second", "--better", "higher"});
}

BOOST_AUTO_TEST_CASE(from_its_logs) {
  check_expected_rows({outside_data() / "grupp-2019/logs", "--path-pattern",
                       "{system}_{runtime}_{length}/{data}_{model}_{gpus}_gpu/{repeat}"});
}

BOOST_AUTO_TEST_CASE(published_means_get_ratios_and_no_intervals) {
  const auto result = report({outside_data() / "tensorflow-published.csv", "--value", "images_per_second",
                              "--better", "higher", "--by", "system,model,batch_per_gpu", "--scale", "gpus",
                              "--compare", "data", "--baseline", "synthetic"});
  BOOST_TEST(result["overhead"].size() > 50U);
  for (const auto& row : result["overhead"])
    BOOST_TEST((row["overhead_pct"].is_number() && row["p"].is_null()), row.dump());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
