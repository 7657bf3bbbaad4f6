#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "analysis/runlog/probes.hpp"
#include "analysis/runlog/run_log.hpp"
#include "launcher/plan/cells.hpp"
#include "launcher/study/placeholders.hpp"
#include "launcher/study/tables.hpp"

namespace tare::launcher {
namespace {

std::string checked_pattern(const Value& value) {
  const RE2 pattern(value.text(), RE2::Quiet);
  if (!pattern.ok()) value.refuse("not a valid pattern: " + pattern.error());
  if (pattern.NumberOfCapturingGroups() != 1)
    value.refuse("a pattern needs exactly one group (...), around the number. Write others as (?:...)");
  return value.text();
}

MetricSpec read_metric(const Value& table) {
  if (table.is_text()) {
    const auto known =
        runlog::known_metric(table.choice(runlog::known_metric_names())).value_or(runlog::Metric{});
    return {.name = known.name, .better = known.higher_is_better ? "higher" : "lower"};
  }
  MetricSpec metric{.name = "metric"};
  table.read_table({
      {"name", text_into(metric.name)},
      {"unit", text_into(metric.unit)},
      {"pattern", [&](const Value& value) { metric.pattern = checked_pattern(value); }},
      {"better", [&](const Value& value) { metric.better = value.choice({"higher", "lower"}); }},
      {"matches", [&](const Value& value) { metric.matches = value.choice({"last", "mean"}); }},
      {"skip", [&](const Value& value) { metric.skip = value.integer(0, std::numeric_limits<int>::max()); }},
  });
  if (metric.pattern.empty() || metric.better.empty())
    table.refuse(R"(a metric needs a `pattern`, and `better` as "higher" or "lower")");
  if (!is_word(metric.name, "_")) table.refuse("a metric's name is a letter, then letters, digits or _");
  if (const auto known = runlog::known_metric(metric.name);
      known && known->higher_is_better != (metric.better == "higher"))
    table.refuse(fmt::format("{} is not better when {}", metric.name, metric.better));
  return metric;
}

std::vector<MetricSpec> read_metrics(const Value& list) {
  std::vector<MetricSpec> metrics;
  for (const auto& element : list.elements()) {
    const auto metric = read_metric(element);
    if (std::ranges::count(metrics, metric.name, &MetricSpec::name) > 0)
      list.refuse(fmt::format("two metrics are named {}: give each a `name`", metric.name));
    metrics.push_back(metric);
  }
  return metrics;
}

std::string data_of(const Value& value) { return value.text() == "synthetic" ? value.text() : value.path(); }

void add_trainer_readers(const TrainerOptions& options, Study& study, Value::Readers& readers) {
  for (const auto& option : options) {
    auto key = option.first;
    std::ranges::replace(key, '-', '_');
    const auto convert = [key, type = option.second](const Value& value) {
      if (type == "integer") return std::to_string(value.integer());
      if (type == "number") return fmt::to_string(value.number());
      if (type == "flag") return fmt::to_string(value.flag());
      if (key == "data") return data_of(value);
      return key == "init" ? value.path() : value.text();
    };
    readers[key] = [&study, key, convert](const Value& value) {
      study.workload[key] = value.factor(convert);
    };
  }
}

// Beside a command, any other key is a factor or a label.
void add_command_readers(const Value& table, Study& study, Value::Readers& readers) {
  readers["directory"] = [&](const Value& value) { study.directory = value.path(); };
  readers["estimate"] = [&](const Value& value) { study.estimate = value.duration(); };
  readers["pack"] = [&](const Value& list) {
    study.pack = list.each([](const Value& value) {
      return value.text().find('/') == std::string::npos ? value.text() : value.path();
    });
  };
  readers["folder"] = [&](const Value& value) { study.folder = value.path(); };
  readers["prepare"] = [&](const Value& list) { study.prepare = list.each(&Value::word); };
  readers["stdin"] = text_into(study.input);
  readers["templates"] = [&](const Value& list) { study.templates = list.each(&Value::text); };
  readers["keep"] = [&](const Value& list) { study.keep = list.each(&Value::text); };
  for (const auto& entry : table.entries()) {
    const auto& key = entry.first;
    readers.try_emplace(key, [&study, key](const Value& value) {
      constexpr std::array kTaken{"runtime",        "study",         "workload", "nodes",        "ranks",
                                  "ranks_per_node", "cpus_per_rank", "gpus",     "gpus_per_node"};
      if (!is_word(key, "_")) value.refuse("a factor's name is a letter, then letters, digits or _");
      if (std::ranges::count(kTaken, key) > 0) value.refuse("tare uses this name itself");
      study.workload[key] = key == "data" ? value.factor(data_of) : value.factor(&Value::label);
    });
  }
}

void refuse_launchers(const StudyFile& file, const std::string& key, const std::filesystem::path& program) {
  const auto name = program.filename().string();
  if (std::ranges::count(std::array{"mpirun", "mpiexec", "srun", "horovodrun"}, name) > 0)
    file.refuse(
        key,
        fmt::format("tare starts each rank itself. Leave {} out, and give the nodes and ranks as the scale",
                    name));
}

}  // namespace

void read_workload(const Value& table, const TrainerOptions& options, Study& study) {
  Value::Readers readers{{"command",
                          [&](const Value& list) {
                            if (!list.is_list() || list.elements().empty())
                              list.refuse(R"(a command is a list of words, such as ["./app", "input"])");
                            study.command = list.each(&Value::word);
                          }},
                         {"metric", [&](const Value& list) { study.metrics = read_metrics(list); }},
                         {"probes",
                          [&](const Value& value) {
                            if (value.flag()) study.builtins = {runlog::kProbes};
                          }},
                         {"stage", [&](const Value& list) {
                            study.workload["stage"] = list.factor([](const Value& value) {
                              return value.choice({"none", "data", "image", "both"});
                            });
                          }}};
  if (table.find("command")) {
    add_command_readers(table, study, readers);
  } else {
    add_trainer_readers(options, study, readers);
  }
  table.read_table(readers);
  study.builtins_only = !study.builtins.empty() && table.entries().size() == 1;
}

void check_commands(const StudyFile& file) {
  const Study& study = file.study;
  const bool has_pattern =
      std::ranges::any_of(study.metrics, [](const auto& metric) { return !metric.pattern.empty(); });
  if (study.command.empty() && has_pattern)
    file.refuse("workload.metric",
                R"(a pattern goes with `command`. For the trainer, name a figure, such as "accuracy")");
  const auto cell = first_cell(study);
  for (const auto& runtime : study.runtimes) {
    const auto key =
        runtime.command.empty() ? "workload.command" : fmt::format("runtime.{}.command", runtime.name);
    if (study.command.empty()) {
      if (!runtime.command.empty())
        file.refuse(key, "there is no `command` under [workload] for it to replace");
      continue;
    }
    const auto& command = runtime.command.empty() ? study.command : runtime.command;
    refuse_launchers(file, key, command[0]);
    std::set<std::string> used{"stage"};
    try {
      for (const auto& word : command) fill_placeholders(word, cell.placeholders(), &used);
    } catch (const std::invalid_argument& error) {
      file.refuse(key, error.what());
    }
    for (const auto& [factor, values] : study.workload) {
      if (values.size() > 1 && !used.contains(factor))
        file.refuse(
            key, fmt::format("it has no {{{}}}, so that factor's values would all do the same work", factor));
    }
  }
}

}  // namespace tare::launcher
