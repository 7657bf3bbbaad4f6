#include "trainer/options.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "trainer/model/models.hpp"

namespace tare::trainer {
namespace {

using kernels::Optimizer;

constexpr const char* kWorkload = "Workload";
constexpr std::array<std::pair<const char*, Optimizer>, 3> kOptimizers{
    {{"sgd", Optimizer::sgd}, {"momentum", Optimizer::momentum}, {"adam", Optimizer::adam}}};

constexpr const char* kExamples = R"(Examples:
  tare-train --model resnet50 --batch-size 16 --steps 10
  tare-train --data /usr/share/datasets/fashion-mnist --epochs 2 --eval --save weights.h5
  srun --mpi=pmix --nodes 2 tare-train --model resnet50 --log run.h5 --json)";

CLI::Validator one_of(const std::vector<std::string>& choices) {
  return {[choices](const std::string& value) {
            return std::ranges::count(choices, value) > 0
                       ? std::string()
                       : fmt::format("'{}' is not available; this build has {}", value,
                                     fmt::join(choices, ", "));
          },
          fmt::format("{}", fmt::join(choices, "|"))};
}

// CLI11 would read 010 as octal, and let a NaN through its ranges.
CLI::Validator between(double least, double most) {
  return {[=](std::string& text) {
            while (text.size() > 1 && text[0] == '0' && std::isdigit(text[1]) != 0) text.erase(0, 1);
            double value = 0;
            return CLI::detail::lexical_cast(text, value) && value >= least && value <= most
                       ? std::string()
                       : fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

void declare_workload(CLI::App& app, Options& options) {
  const auto text = [&](const char* name, auto& target, const char* help) {
    return app.add_option(name, target, help)->group(kWorkload)->capture_default_str();
  };
  const auto integer = [&](const char* name, auto& target, double least, double most, const char* help) {
    return text(name, target, help)->type_name("INTEGER")->transform(between(least, most));
  };
  const auto number = [&](const char* name, auto& target, const char* help) {
    return text(name, target, help)->type_name("NUMBER")->transform(between(0, 1000));
  };
  std::vector<std::string> model_names;
  for (const auto& model : models()) model_names.emplace_back(model.name);
  std::vector<std::string> optimizer_names;
  optimizer_names.reserve(kOptimizers.size());
  for (const auto& [name, optimizer] : kOptimizers) optimizer_names.emplace_back(name);

  text("--model", options.model, "The network")->check(one_of(model_names));
  text("--data", options.data, "'synthetic', a folder of IDX files, or an HDF5 file");
  integer("--batch-size", options.batch_size, 1, 65536, "Images a rank and step");
  auto* steps = integer("--steps", options.steps, 0, kMostSteps, "Timed steps, which follow the warm-up");
  integer("--epochs", options.epochs, 1, kMostSteps, "Passes over the data, warm-up included")
      ->excludes(steps);
  integer("--warmup", options.warmup, 0, kMostSteps, "Steps that train but are not timed [5]");
  text("--device", options.device, "Where to compute")->check(one_of({"cpu"}));
  integer("--threads", options.threads, 1, 1024, "Threads a rank [the CPUs of the affinity mask]");
  text("--precision", options.precision, "Of the factors in convolutions")->check(one_of({"fp32", "bf16"}));
  text("--strategy", options.strategy, "How ranks share their work")->check(one_of({"allreduce"}));
  integer("--seed", options.seed, 0, 1e15, "Of the initial weights, the shuffle and synthetic data");
  app.add_option_function<std::string>(
         "--optimizer",
         [&](const std::string& chosen) {
           for (const auto& [name, optimizer] : kOptimizers) {
             if (name == chosen) options.optimizer = optimizer;
           }
         },
         "With PyTorch's formulas [adam for mnist-cnn, else momentum]")
      ->group(kWorkload)
      ->check(one_of(optimizer_names));
  number("--lr", options.learning_rate, "Learning rate [0.001 for adam, else 0.01]");
  number("--weight-decay", options.weight_decay, "L2 penalty on every parameter");
  number("--dropout", options.dropout, "Probability, in the models that have dropout [0.5]")
      ->check(between(0, 0.99));
  app.add_flag("--eval", options.evaluate, "Measure accuracy after training")->group(kWorkload);
  text("--init", options.init, "Start from the weights in this HDF5 file");
}

void declare(CLI::App& app, Options& options) {
  app.description("Trains a convolutional network, on one rank or many, and times every step.");
  app.footer(kExamples);
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", "tare-train " TARE_VERSION);
  declare_workload(app, options);
  app.add_option("--save", options.save, "Write the weights to this HDF5 file")->group("Output");
  app.add_option("--log", options.log, "Write a run log to this HDF5 file")->group("Output");
  app.add_flag("--json", options.json, "Print the result as JSON")->group("Output");
  app.add_option("--kernels", options.kernels,
                 "Replay this file's choice of kernels; if there is none, measure and write it")
      ->group("Output");
  app.add_flag("--profile", options.profile, "Print each layer's time and its share of the measured peak")
      ->group("Output")
      ->excludes("--json", "--log");
  // How the launcher checks a study without knowing the trainer.
  app.add_flag("--list-options", options.list_options)->group("");
  app.add_flag("--dry-run", options.dry_run)->group("");
}

}  // namespace

std::optional<Options> parse_options(std::vector<std::string> arguments) {
  CLI::App app("", "tare-train");
  Options options;
  declare(app, options);
  std::ranges::reverse(arguments);  // as CLI11 takes them
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  return options;
}

nlohmann::json workload_options() {
  CLI::App app;
  Options options;
  declare(app, options);
  nlohmann::json types;
  for (const auto* option : app.get_options()) {
    if (option->get_group() != kWorkload) continue;
    const auto type = CLI::detail::to_lower(option->get_type_name());
    types[option->get_single_name()] =
        option->get_expected_max() == 0 ? "flag" : type.substr(0, type.find(':'));
  }
  return types;
}

std::string name_of(Optimizer optimizer) {
  return std::ranges::find(kOptimizers, optimizer, &decltype(kOptimizers)::value_type::second)->first;
}

}  // namespace tare::trainer
