#include <boost/algorithm/string.hpp>

#include "analysis/common/text.hpp"
#include "analysis/sources/csv_records.hpp"
#include "tests/analysis/reports.hpp"

namespace tare::test {

using boost::algorithm::replace_all_copy;

BOOST_FIXTURE_TEST_SUITE(table_test, Tables)

BOOST_AUTO_TEST_CASE(a_spreadsheets_file_gives_the_clean_files_result) {
  const std::string clean =
      "model,runtime,seconds\nnet,native,1000.5\nnet,native,990.25\nnet,box,1100\nnet,box,1234.5\n";
  const auto expected = tables(clean, {"--by", "model"});
  BOOST_TEST_REQUIRE(expected["overhead"][0]["n"] == 2);
  const auto continental = replace_all_copy(replace_all_copy(clean, ",", ";"), ".", ",");
  for (const auto& variant : {
           "\xef\xbb\xbf" + replace_all_copy(clean, "\n", "\r\n"),
           replace_all_copy(clean, "\n", "\r"),
           replace_all_copy(clean, ",", "\t"),
           replace_all_copy(clean, ",", " , "),
           replace_all_copy(clean, "\n", ",,\n,,,,\n\n"),
           replace_all_copy(clean, "model,runtime,seconds", "Model,RUNTIME,Seconds"),
           replace_all_copy(clean, "net,native,990", "Net,Native,990"),
           replace_all_copy(clean, "1234.5", "\"1,234.5\""),
           replace_all_copy(clean, "net,box,1100\n", "model,runtime,seconds\n\"net\",\"box\",1.1e3\n"),
           "Timings, March; draft\nseconds\n\n" + clean,
           "sep=;\nResults;;\n" + continental,
           replace_all_copy(continental, "1234,5", "1.234,5"),
           replace_all_copy(continental, "1100", "1.100"),
           std::string(",model,runtime,seconds\n0,net,native,1000.5\n1,net,native,990.25\n2,net,box,1100\n3,"
                       "net,box,1234.5"),
       }) {
    BOOST_TEST(tables(variant, {"--by", "model"}) == expected, variant);
  }
}

BOOST_AUTO_TEST_CASE(what_is_wrong_or_ambiguous_is_named) {
  const std::string start = "runtime,seconds\nnative,5\n\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {start + "box,0\n", "runs.csv:4: its seconds is '0', not a positive number"},
      {start + "box,-2\n", "runs.csv:4: its seconds is '-2'"},
      {start + "box,n/a\n", "runs.csv:4: its seconds is 'n/a'"},
      {start + "box,inf\n", "runs.csv:4"},
      {start + "box,\n", "runs.csv:4: its seconds is ''"},
      {start + ",3\n", "runs.csv:4: its runtime is empty"},
      {start + "Mean,3\n", "runs.csv:4: 'Mean' marks a summary"},
      {"runtime,try,seconds\nnative,1,5\nnative,Total,5\n", "'Total' marks a summary"},
      {start + "box,3,5\n", "runs.csv:4: 3 fields, but the header has 2"},
      {start + "box,\"1,234\"\n", "runs.csv:4: '1,234' could have decimals or thousands"},
      {"runtime;seconds\nnative;987\nbox;1.234\n", "could have decimals or thousands"},
      {"runtime;seconds\nnative;9,5\nbox;1.25\n", "another decimal mark"},
      {"runtime,time\nnative,5\n", "no column 'seconds'. The columns are runtime, time"},
      {"runtime,seconds,Seconds\nnative,5,6\n", "two columns are named"},
      {"runtime,seconds\nbare,5\nbox,6\n", "Choose the --baseline from bare, box"},
      {"runtime,size,seconds\nnative,1,5\nbox,2,6\n", "runs differ in size"},
      {"runtime,seconds\n", "no rows follow the header"},
      {"runtime,seconds\ncaf\xe9,5\n", "not UTF-8"},
      {"", "is empty"}};
  for (const auto& [text, message] : cases) BOOST_TEST(refused(attempt(text), message));
  BOOST_TEST(refused(attempt("model,runtime,seconds\na,native,1\n,box,2\n", {"--by", "model"}),
                     "runs.csv:3: its model is empty"));
  BOOST_TEST(
      refused(attempt(start, {"--by", "modle"}), "no column 'modle'. The columns are runtime, seconds"));
  BOOST_TEST(
      refused(attempt(start, {"--where", "runtime=bx"}), "no run has runtime=bx. Its values are native"));
  BOOST_TEST(refused(attempt(start, {"-o", folder / "runs.csv"}), "would overwrite"));
  BOOST_TEST(refused(tare({"report", folder / "runs.csv", "--value", "seconds"}), "--better"));
}

BOOST_AUTO_TEST_CASE(columns_that_are_not_named_are_ignored) {
  const auto* text = "runtime,try,seconds\nnative,1,5\nnative,2,6\nbox,1,7\nbox,2,9\n";
  BOOST_TEST(tables(text, {"--by", ""})["overhead"][0]["n"] == 2);
  BOOST_TEST(tables(text, {"--block", "try"})["overhead"][0]["paired"] == true);
  BOOST_TEST(near(tables(text, {"--where", "try=2"})["overhead"][0]["overhead_pct"], 50));
  BOOST_TEST(near(tables(text, {"--where", "try=2", "--block", "try"})["overhead"][0]["overhead_pct"], 50));
  BOOST_TEST(tables(text, {"--by", "", write("copy.csv", text)})["overhead"][0]["n"] == 2);
}

BOOST_AUTO_TEST_CASE(any_quoted_field_comes_back) {
  Dice dice;
  for (int round = 0; round < 300; ++round) {
    const Command fields{dice.awkward_text(), "two\nlines", dice.awkward_text()};
    std::string text;
    for (const auto& field : fields) text += fmt::format("\"{}\",", replace_all_copy(field, "\"", "\"\""));
    text.back() = '\n';
    analysis::CsvRecords records(text, ',');
    BOOST_TEST_REQUIRE(records.next());
    for (size_t index = 0; index < fields.size(); ++index)
      BOOST_TEST(records.unquoted(index) == analysis::trim(fields[index]));
    BOOST_TEST(!records.next());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tare::test
