#include <iostream>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/runlog/provenance.hpp"
#include "trainer/dry_run.hpp"
#include "trainer/kernel_file.hpp"
#include "trainer/profile.hpp"
#include "trainer/record.hpp"

namespace tare::trainer {
namespace {

class Stopwatch {
 public:
  double lap() {
    const auto start = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(last_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

void write_log(const std::filesystem::path& path, runlog::RunLog& log) {
  log.library_hashes = runlog::hash_libraries();
  log.summary.provenance["program_hash"] = runlog::hash_program();
  runlog::write(path, log);
}

void print_result(const Workload& workload, const runlog::Summary& summary, size_t parameters) {
  const auto& figures = summary.figures;
  const auto figure = [&](const char* name) {
    return figures.contains(name) ? nlohmann::json(figures.at(name)) : nullptr;
  };
  nlohmann::ordered_json result{
      {"model", workload.options.model},
      {"parameters", parameters},
      {"device", workload.options.device},
      {"ranks", summary.ranks},
      {"threads", std::stoi(summary.provenance.at("threads"))},
      {"batch_size", workload.options.batch_size},
      {"warmup", workload.warmup_steps},
      {"steps", workload.timed_steps},
      {"seconds", figure("seconds")},
      {"images_per_second", workload.timed_steps > 0 ? nlohmann::json(summary.images_per_second) : nullptr},
      {"loss", figure("loss")}};
  if (workload.options.evaluate) {
    result["accuracy"] = figure("accuracy");
    result["evaluated_on"] = workload.test_data ? "test images" : "training images";
  }
  if (workload.options.json) {
    fmt::print("{}\n", result.dump());
    return;
  }
  for (const auto& [name, value] : result.items()) {
    if (value.is_null()) continue;
    fmt::print("{:<18} {}\n", name,
               value.is_number_float() ? fmt::format("{:.5g}", value.get<double>())
               : value.is_string()     ? value.get<std::string>()
                                       : value.dump());
  }
}

void train(const Options& options) {
  Stopwatch stopwatch;
  runlog::Figures startup;
  const World world;
  startup["mpi_s"] = stopwatch.lap();
  const auto workload = resolve_workload(options, world.rank(), world.size());
  startup["data_s"] = stopwatch.lap();
  const int threads = options.threads.value_or(runlog::allowed_cpus().size());
  const KernelFile kernel_file(options.kernels);
  const auto backend = kernels::make_cpu_backend(
      {.threads = threads,
       .precision = options.precision == "bf16" ? kernels::Precision::bf16 : kernels::Precision::fp32,
       .choices = kernel_file.choices(),
       .measure = kernel_file.is_new()});
  Training training(workload, world, *backend);
  if (world.rank() == 0) kernel_file.settle(backend->choices());
  const auto profile = options.profile ? backend->timeline(profile_marks(workload)) : nullptr;
  startup["model_s"] = stopwatch.lap();
  auto loader = training.load();
  startup["data_s"] += stopwatch.lap();

  const auto steps = training.train(*loader, profile.get());
  loader.reset();  // HDF5 serves one thread at a time
  if (world.rank() == 0 && !options.save.empty()) training.save(options.save);
  runlog::Figures evaluation;
  if (options.evaluate) evaluation["accuracy"] = training.evaluate();

  auto observed = backend->describe();
  observed["threads"] = std::to_string(threads);
  observed["kernel_choices"] = hash_choices(backend->choices());
  auto log = record_run(workload, world, steps, observed);
  if (world.rank() != 0) return;
  log.startup_phases = startup;
  log.summary.figures.merge(evaluation);
  if (!options.log.empty()) write_log(options.log, log);
  if (profile)
    print_profile(workload, profile->seconds(), log.summary.figures, backend->measure_peak_flops());
  print_result(workload, log.summary, training.parameters());
}

void run(const std::vector<std::string>& arguments) {
  const auto options = parse_options(arguments);
  if (!options) return;
  if (options->list_options) {
    std::cout << workload_options() << '\n';
  } else if (options->dry_run) {
    std::cout << dry_run(nlohmann::json::parse(std::cin)) << '\n';
  } else {
    train(*options);
  }
}

}  // namespace
}  // namespace tare::trainer

int main(int argc, char** argv) {
  try {
    tare::trainer::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "tare-train: " + std::string(error.what()) + '\n';
    const int status = dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
    tare::trainer::World::abort_others(status);
    return status;
  }
}
