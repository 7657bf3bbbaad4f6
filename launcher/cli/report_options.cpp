#include "launcher/cli/report_options.hpp"

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"

namespace tare::launcher {
namespace {

void declare_presentation(CLI::App& command, ReportOptions& options) {
  auto& shown = options.presentation;
  command.option_defaults()->group("Output");
  command.add_option("-o,--output", options.output, "Write to a file, in the format of its extension")
      ->type_name("FILE");
  command.add_option("--format", shown.format, "[text]")
      ->check(CLI::IsMember(analysis::format_names()))
      ->type_name("");
  add_list(
      command, "--table", [&](const auto& names) { shown.tables = names; },
      "Of " + analysis::listed(analysis::table_names()));
  command.add_option("--figure", shown.figure, "For SVG and PDF [overhead]")
      ->check(CLI::IsMember(analysis::figure_names()))
      ->type_name("");
  add_list(
      command, "--rows", [&](const auto& names) { shown.rows = names; },
      "The labels down the table, in order");
  add_list(
      command, "--columns", [&](const auto& names) { shown.columns = names; },
      "The figures to keep, and labels to spread across");
  command
      .add_option_function<std::string>(
          "--template", [&](const std::string& file) { shown.page_template = read_text(file); },
          "For HTML, in place of templates/report.html")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE");
  add_list(
      command, "--fail-on",
      [&](const auto& names) {
        for (const auto& name : names) options.fail_on.forbid(name);
        shown.gate = options.fail_on;
        if (names.empty()) throw std::invalid_argument("--fail-on needs a verdict");
      },
      "Exit with 1 on these verdicts, or on a regression against earlier studies; always on confounded rows, "
      "and on runs that failed, are missing or cannot be "
      "read");
}

void declare_query(CLI::App& command, analysis::Query& query) {
  command.option_defaults()->group("Comparison");
  command.add_option("--compare", query.compare, "The column whose values are compared [runtime]")
      ->type_name("COLUMN");
  command.add_option("--baseline", query.baseline, "The value that the others are compared with [native]")
      ->type_name("NAME");
  command.add_option("--scale", query.scale, "The column that scaling goes by [the ranks of tare's logs]")
      ->type_name("COLUMN");
  command.add_flag("--scale-against-baseline", query.scale_against_baseline,
                   "Speed-up over the baseline's smallest scale, not each arm's own");
  command
      .add_option("--scaling", query.scaling,
                  "Whether the work stays fixed (strong) or grows with the scale (weak) [the study's]")
      ->check(CLI::IsMember({analysis::kStrong, analysis::kWeak}))
      ->type_name("");
  command
      .add_option_function<std::string>(
          "--rate",
          [&](const std::string& whose) {
            query.rate = whose == "job" ? analysis::Rate::job : analysis::Rate::rank;
          },
          "Whether a rate counts the work of the whole job or of one rank")
      ->check(CLI::IsMember({"job", "rank"}))
      ->type_name("");
  command
      .add_option_function<std::string>(
          "--margin",
          [&](const std::string& text) {
            query.margin_pct = analysis::to_number(text).value_or(0);
            if (query.margin_pct <= 0 || query.margin_pct >= 100)
              throw std::invalid_argument("--margin is a percentage above 0 and below 100");
          },
          "Of equivalence [the study's, or 2]")
      ->type_name("PERCENT");
  command
      .add_option_function<std::vector<std::string>>(
          "--where",
          [&](const auto& conditions) {
            for (const std::string& condition : conditions) {
              const auto equals = condition.find('=');
              if (equals == std::string::npos)
                throw std::invalid_argument("--where takes COLUMN=VALUE, not " + condition);
              query.where[condition.substr(0, equals)].push_back(condition.substr(equals + 1));
            }
          },
          "Keep these runs. Given again for a column, either value")
      ->allow_extra_args(false)
      ->type_name("COLUMN=VALUE");

  command.add_option("--value", query.value, "A table's column of figures, or another figure of the logs")
      ->type_name("COLUMN");

  command.option_defaults()->group("Outside data");
  command
      .add_option_function<std::string>(
          "--better",
          [&](const std::string& way) {
            query.better = way == "higher" ? analysis::Better::higher : analysis::Better::lower;
          },
          "Which way the figure is good")
      ->check(CLI::IsMember({"higher", "lower"}))
      ->type_name("");
  add_list(
      command, "--by", [&](const auto& names) { query.by = names; },
      "The columns that tell different work apart; others are ignored");
  command.add_option("--block", query.block, "The column whose values pair runs")->type_name("COLUMN");
  command.add_option("--path-pattern", query.path_pattern, "Labels from a log's folders under PATH")
      ->type_name("PATTERN");
}

}  // namespace

CLI::Option* add_list(CLI::App& command, const char* name,
                      const std::function<void(const std::vector<std::string>&)>& take,
                      const std::string& help) {
  const auto split_all = [take](const std::vector<std::string>& values) {
    std::vector<std::string> items;
    for (const auto& value : values) {
      for (const auto& item : analysis::split(value, ",")) items.emplace_back(analysis::trim(item));
    }
    take(items);
  };
  return command.add_option_function<std::vector<std::string>>(name, split_all, help)
      ->allow_extra_args(false)
      ->type_name("A,B");
}

void declare_report_options(CLI::App& command, ReportOptions& options) {
  declare_presentation(command, options);
  declare_query(command, options.query);
}

}  // namespace tare::launcher
