// tf_cnn_benchmarks prints to the console, and can write a metric.log with a benchmark.log beside it.
#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"
#include "analysis/sources/tools/reading.hpp"

namespace tare::analysis {
namespace {

using nlohmann::json;

constexpr std::string_view kTotal = "total images/sec:";

struct Run {
  Labels labels;
  Labels provenance;
  std::optional<double> rate;
  std::optional<double> unix_time;
  double global_batch = 0;
  bool is_first_worker = true;
};

ToolRun finished(Run run) {
  if (!run.is_first_worker) {
    return {
        .remark =
            "Of a job with several workers, only the first worker's log counts, since each gives the total",
        .is_run = false};
  }
  // A worker lists only its own devices, but the global batch is that of all.
  if (const double batch = to_number(label(run.labels, "batch_size")).value_or(0);
      batch > 0 && run.global_batch > 0) {
    run.labels["gpus"] = fmt::to_string(
        std::max(std::round(run.global_batch / batch), to_number(label(run.labels, "gpus")).value_or(1)));
  }
  return {.settings = std::move(run.labels),
          .figures = {{"images_per_second", run.rate.value_or(0), "", Better::higher}},
          .fault = run.rate ? "" : "the run ended without a result",
          .provenance = std::move(run.provenance),
          .unix_time = run.unix_time};
}

void read_devices(std::string_view devices, Run& run) {
  static const RE2 task(R"(/task:(\d+))");
  run.labels["gpus"] = std::to_string(split(devices, ",").size());
  int first = 0;
  run.is_first_worker = !RE2::PartialMatch(std::string(devices), task, &first) || first == 0;
}

std::string data_label(std::string_view name) {
  return std::string(name.find("synthetic") != std::string_view::npos ? "synthetic" : name);
}

std::optional<double> unix_time(const std::string& iso) {
  std::tm parts{};
  if (strptime(iso.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return std::nullopt;
  return static_cast<double>(timegm(&parts));
}

Run describe(const json& benchmark) {
  Run run;
  const auto copy = [&](Labels& target, const char* name, const char* pointer) {
    if (const json::json_pointer place(pointer);
        benchmark.contains(place) && benchmark[place].is_primitive()) {
      target[name] =
          benchmark[place].is_string() ? benchmark[place].get<std::string>() : benchmark[place].dump();
    }
  };
  copy(run.labels, "model", "/model_name");
  copy(run.labels, "data", "/dataset/name");
  copy(run.provenance, "cpu", "/machine_config/cpu_info/cpu_info");
  copy(run.provenance, "gpu", "/machine_config/gpu_info/model");
  copy(run.provenance, "tensorflow_version", "/tensorflow_version/version");
  if (run.labels.contains("data")) run.labels["data"] = data_label(run.labels["data"]);
  if (!benchmark.contains("run_parameters")) return run;
  for (const auto& parameter : benchmark["run_parameters"]) {
    const std::string name = parameter.at("name");
    if (name == "batch_size_per_device" && parameter.contains("float_value")) {
      run.labels["batch_size"] = fmt::to_string(parameter["float_value"].get<double>());
    } else if (name == "batch_size") {
      run.global_batch = parameter.value("long_value", parameter.value("float_value", 0.0));
    } else if (name == "devices") {
      read_devices(parameter.at("string_value").get<std::string>(), run);
    }
  }
  return run;
}

void read_header_line(std::string_view line, Run& run) {
  const auto after = [&](std::string_view key) { return trim(line.substr(key.size())); };
  if (line.starts_with("TensorFlow:")) run.provenance["tensorflow_version"] = after("TensorFlow:");
  if (line.starts_with("Model:")) run.labels["model"] = after("Model:");
  if (line.starts_with("Dataset:")) run.labels["data"] = data_label(after("Dataset:"));
  if (line.starts_with("Mode:")) run.labels["mode"] = after("Mode:");
  if (line.starts_with("Devices:")) read_devices(line, run);
  if (line.starts_with("Batch size:") && line.ends_with(" global"))
    run.global_batch = to_number(split(line, " ").at(2)).value_or(0);
  if (line.ends_with(" per device")) {
    if (const auto size = to_number(line.substr(0, line.find(' '))))
      run.labels["batch_size"] = fmt::to_string(*size);
  }
}

// current_examples_per_sec is a running mean, and the eval_ lines belong to a later evaluation.
ToolRun read_metrics(std::string_view text, const std::filesystem::path& path) try {
  const auto beside = path.parent_path() / "benchmark.log";
  Run run = std::filesystem::exists(beside) ? describe(parse_json(read_text(beside))) : Run{};
  for (const auto& line : split(text, "\n")) {
    if (line.find(R"("average_examples_per_sec")") == std::string::npos) continue;
    if (run.rate)
      throw std::runtime_error("it holds the results of several runs, and benchmark.log describes only one");
    const auto metric = parse_json(line);
    run.rate = metric.at("value").get<double>();
    if (metric.contains("timestamp")) run.unix_time = unix_time(metric["timestamp"]);
  }
  return finished(run);
} catch (const json::exception& error) {
  throw std::runtime_error(fmt::format("a damaged log of tf_cnn_benchmarks: {}", error.what()));
}

// Under Horovod every rank prints the header and the total of all. That is one run, at its slowest rank's
// rate.
std::vector<Run> read_console(std::string_view text) {
  std::vector<Run> runs(1);
  std::set<std::string_view> printers;
  for (const auto& line : lines_of(text)) {
    // Without prefixes, only a total between them tells two runs' headers from two ranks'.
    if (line.text.starts_with("TensorFlow:") && !printers.insert(line.printer).second &&
        (runs.back().rate || !line.printer.empty())) {
      runs.emplace_back();
      printers = {line.printer};
    }
    Run& run = runs.back();
    const bool had_first_worker = run.labels.contains("gpus") && run.is_first_worker;
    read_header_line(line.text, run);
    run.is_first_worker |= had_first_worker;
    // The total has two decimals. A file that ends before them was cut, and its number with it.
    const size_t place = line.text.find(kTotal);
    if (place == std::string_view::npos ||
        (line.is_last_unended && !line.text.substr(0, line.text.size() - 2).ends_with('.')))
      continue;
    const double rate = to_number(trim(line.text.substr(place + kTotal.size()))).value_or(0);
    run.rate = std::min(run.rate.value_or(rate), rate);
  }
  return runs;
}

}  // namespace

std::vector<ToolRun> read_tf_cnn_benchmarks(std::string_view text, const std::filesystem::path& path) {
  if (path.filename() == "metric.log") return {read_metrics(text, path)};
  if (!has(text, kTotal) && !has(text, "TensorFlow:  ")) return {};
  std::vector<ToolRun> runs;
  for (const auto& run : read_console(text)) {
    const auto mode = lower_case(label(run.labels, "mode"));
    if (!has(mode, "eval") || has(mode, "train")) runs.push_back(finished(run));
  }
  if (runs.empty()) return {{.remark = "Evaluations of tf_cnn_benchmarks are left out", .is_run = false}};
  return runs;
}

}  // namespace tare::analysis
