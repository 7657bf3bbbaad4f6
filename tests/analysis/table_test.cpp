#include <boost/algorithm/string.hpp>

#include "analysis/common/files.hpp"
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

BOOST_AUTO_TEST_CASE(aligned_and_wide_tables_give_the_long_tables_result) {
  const auto expected = tables(
      "size,runtime,seconds\n1,native,2\n1,native,3\n1,box,4.5\n8,native,5\n8,box,6\n", {"--by", "size"});
  BOOST_TEST_REQUIRE(near(expected["overhead"][1]["overhead_pct"], 20));
  for (const char* variant : {
           "Times in seconds\n# size runtime seconds\n1 native 2\n1 native 3\n1 box 4.5\n8 native 5\n8 box "
           "6\n",
           "size  host name  runtime  seconds\n----  ---------  -------  -------\n1  a b  native  2\n1  a  "
           "native  3\n1  a  box  4.5\n8  a  native  5\n8  a  box  6",
           "| size | runtime | seconds "
           "|\n|--:|---|--:|\n|1|native|2|\n|1|native|3|\n|1|box|4.5|\n|8|native|5|\n|8|box|6|\n",
           "size,box,native,repeat\n1,4.5,2,1\n1,,3,2\n8,6,5,1\n",
           "size;native;box\n1;2;4,5\n1;3;\n8;5;6\n",
           "Title\nsize\tnative time (s)\tbox time (s)\tOverhead "
           "(%)\n1\t2\t\t4.5\t\t125%\n1\t3\t\t\n8\t5\t\t6\t\t20%\n",
       }) {
    BOOST_TEST(tables(variant, {"--by", "size"}) == expected, variant);
  }
  BOOST_TEST(refused(attempt("native,box,other\n1,2,n/a\n1,2,3\n"), "its other is 'n/a'"));
  BOOST_TEST(refused(attempt("size,native,box\n1,2,3\n"), "may be an arm"));
  for (const char* counted : {"native,box,atoms\n4.0,4.4,8\n", "native,box,atoms\n4,5,32000\n"})
    BOOST_TEST(refused(attempt(counted), "'atoms' holds whole numbers"));
  BOOST_TEST(contains(
      attempt("native (s),box (s),other (ms)\n4,5,6000\n", {"--by", "", "--table", "remarks"}).output,
      "other (ms)"));
  BOOST_TEST(refused(attempt("app,native,box\nbt,4,5\nGeomean,4,5\n", {"--by", "app"}), "marks a summary"));
  BOOST_TEST(
      refused(attempt("runtime size seconds\nnative 1 2\nbox 3\n", {"--by", ""}), "runs.csv:3: 2 fields"));
}

BOOST_AUTO_TEST_CASE(failed_runs_and_summaries_never_count) {
  const auto result = tables(
      "runtime,status,exit "
      "code,seconds\nnative,ok,0,10\nbox,ok,0,11\nbox,TIMEOUT,0,99\nbox,ok,139,\nbox,Segfault,0,1\n");
  BOOST_TEST(near(result["overhead"][0]["overhead_pct"], 10));
  BOOST_TEST(result["excluded"].size() == 3U);
  BOOST_TEST(refused(attempt("runtime,run,seconds\nnative,a,1\nnative,stddev,2\n", {"--by", ""}),
                     "marks a summary"));
}

BOOST_AUTO_TEST_CASE(the_same_rows_in_another_form_are_a_copy) {
  const auto* text = "runtime,day,seconds\nnative,1,10.5\nbox,1,11\n";
  const auto runs_with = [&](const char* other) {
    return tables(text, {"--by", "", write("other.csv", other)})["overhead"][0]["n"];
  };
  BOOST_TEST(runs_with("Title\r\n;Seconds;day;runtime\r\n0;11,00;1;Box\r\n1;10,5;1;native\r\n") == 1);
  BOOST_TEST(runs_with("runtime,day,seconds\nnative,2,10.5\nbox,2,11\n") == 2);
  BOOST_TEST(runs_with("runtime,day,seconds\nnative,1,11\nbox,1,10.5\n") == 2);
}

BOOST_AUTO_TEST_CASE(no_output_replaces_an_input) {
  const std::string text = "runtime,seconds\nnative,1\nbox,2\n";
  const auto table = write("data/runs.csv", text);
  const Command read{"report", folder / "data", "--value", "seconds", "--better", "lower", "-o"};
  fs::create_symlink(table, folder / "link.csv");
  for (const auto& output : {table, folder / "link.csv"})
    BOOST_TEST(refused(tare(read + Command{output}), "would overwrite"));
  BOOST_TEST(read_text(table) == text);
  for (int time = 0; time < 2; ++time)
    BOOST_TEST(succeeded(tare(read + Command{folder / "data/report.txt"})));
  write("results/roster.json", "{}");
  BOOST_TEST(refused(tare(read + Command{write("results/study.json", "{}")}), "would overwrite"));
  const auto page = write("page.html", "mine");
  BOOST_TEST(refused(tare(read + Command{page, "--template", page}), "would overwrite"));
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
