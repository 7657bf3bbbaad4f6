#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "analysis/text.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/step/step.hpp"

// Every command and option of `tare`, in one place.
namespace tare::launcher {
namespace {

struct Arguments {
  StudyOptions study;
  ImageOptions image;
  ReportOptions report;
  std::filesystem::path run;
  Command command;
  int status = 0;
};

CLI::App* add_command(CLI::App& parent, const char* name, const char* description,
                      std::string_view examples) {
  return parent.add_subcommand(name, description)->footer(fmt::format("Examples:\n{}", examples));
}

void declare_study_commands(CLI::App& app, Arguments& arguments) {
  auto* plan =
      add_command(app, "plan", "Write a study's sbatch scripts and show what they cost; submit nothing",
                  "  tare plan study.toml -o results\n  less results/scripts/*.sbatch");
  auto* run = add_command(app, "run", "Plan, submit, watch and report. Run again, it resumes",
                          "  tare run study.toml -o results\n  tare run study.toml -o results --detach");
  for (auto* command : {plan, run}) {
    command->add_option("STUDY", arguments.study.study, "The study, in TOML")->required()->type_name("");
    command
        ->add_option("-o,--output", arguments.study.results,
                     "The results folder, which compute nodes must see")
        ->required()
        ->type_name("DIR");
  }
  run->add_flag("--detach", arguments.study.detach, "Return after submitting");
  plan->callback([&] { arguments.status = plan_command(arguments.study); });
  run->callback([&] { arguments.status = run_command(arguments.study); });

  auto* status = add_command(app, "status", "Show what is done, queued and failed", "  tare status results");
  auto* cancel =
      add_command(app, "cancel", "Cancel a study's jobs, and keep what is done", "  tare cancel results");
  for (auto* command : {status, cancel}) {
    command->add_option("DIR", arguments.study.results, "The results folder")->required()->type_name("");
  }
  status->callback([&] { arguments.status = status_command(arguments.study.results); });
  cancel->callback([&] { arguments.status = cancel_command(arguments.study.results); });
}

void declare_step(CLI::App& app, Arguments& arguments) {
  auto* command =
      add_command(app, "step", "Do one run inside its allocation, as the generated scripts do",
                  "  tare step results/runs/n1-0f3a5c9e71b2/1/native -- srun results/bin/tare-train");
  command->add_option("RUN", arguments.run, "RESULTS/runs/CELL/BLOCK/RUNTIME")->required()->type_name("");
  command->usage("tare step RUN -- COMMAND...");
  command->callback([&] {
    if (arguments.command.empty()) throw std::invalid_argument("step needs a command after --");
    step(arguments.run, arguments.command);
  });
}

void declare_image(CLI::App& app, Arguments& arguments) {
  constexpr std::string_view kExamples =
      "  tare image build --runtime apptainer -o twin.sif\n  tare image build --runtime udocker -o twin.tar";
  auto* image = add_command(app, "image", "Make container images", kExamples)->require_subcommand(1);
  auto* build = add_command(*image, "build",
                            "Pack this machine's trainer and its libraries into an image file", kExamples);
  build->add_option("--runtime", arguments.image.runtime, "The runtime that is to read it")
      ->required()
      ->check(CLI::IsMember({"apptainer", "singularity", "udocker"}));
  build->add_option("-o,--output", arguments.image.output, "A SIF file, or a tar archive for udocker")
      ->required()
      ->type_name("FILE");
  build->callback([&] { arguments.status = image_build_command(arguments.image); });
}

// Takes A,B as well as the option given twice, and never the path that follows it.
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
  add_list(
      command, "--fail-on",
      [&](const auto& names) {
        for (const auto& name : names) options.fail_on.push_back(analysis::verdict_named(name));
        if (names.empty()) throw std::invalid_argument("--fail-on needs a verdict");
      },
      "Exit with 1 on these verdicts, on confounded rows, and on missing or excluded runs");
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

  command.option_defaults()->group("Outside data");
  command.add_option("--value", query.value, "A table's column of figures")->type_name("COLUMN");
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

void declare_report(CLI::App& app, Arguments& arguments) {
  auto* command =
      add_command(app, "report", "Turn measurements into tables and figures",
                  "  tare report results\n"
                  "  tare report results -o report.html\n"
                  "  tare report results --table overhead --where nodes=2 -o overhead.tex\n"
                  "  tare report results --figure scaling -o scaling.pdf\n"
                  "  tare report results --fail-on slower,inconclusive\n"
                  "  tare report runs.csv --value seconds --better lower --by model --scale gpus\n"
                  "  tare report logs --path-pattern '{runtime}/{model}/{repeat}' --by model");
  command
      ->add_option("PATH", arguments.report.paths,
                   "Results folders, run logs, CSV, TSV, or other benchmarks' logs")
      ->required()
      ->type_name("");
  declare_presentation(*command, arguments.report);
  declare_query(*command, arguments.report.query);
  command->callback([&] { arguments.status = report_command(arguments.report); });
}

int dispatch(Command words) {
  Arguments arguments;
  // A step's command goes on byte for byte, unseen by the parser.
  if (const auto divider = std::ranges::find(words, "--"); divider != words.end() && words[0] == "step") {
    arguments.command.assign(divider + 1, words.end());
    words.erase(divider, words.end());
  }
  CLI::App app("Measures what a container runtime costs a job, and how that job scales.", "tare");
  app.footer(
      "Examples:\n  tare run study.toml -o results\n  tare report results -o report.html\n  tare report "
      "--help");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", "tare " TARE_VERSION);
  declare_study_commands(app, arguments);
  declare_report(app, arguments);
  declare_image(app, arguments);
  declare_step(app, arguments);
  app.require_subcommand(0, 1);
  std::ranges::reverse(words);  // as CLI11 takes them
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!app.get_subcommands().empty()) return arguments.status;
  std::cerr << app.help();
  return 2;
}

}  // namespace
}  // namespace tare::launcher

int main(int argc, char** argv) {
  try {
    return tare::launcher::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "tare: " << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
