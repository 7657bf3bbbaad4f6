#include <algorithm>
#include <ctime>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"
#include "analysis/sources/sources.hpp"

namespace tare::analysis {
namespace {

using nlohmann::json;

constexpr std::string_view kTotal = "total images/sec:";

struct Run {
  Labels labels;
  Details details;
  std::optional<double> rate;
};

void add(const SourceFile& file, Run run, Collector& collector) {
  if (run.rate.value_or(0) <= 0) {
    collector.exclude(file.path,
                      run.rate ? "its images/s are not a positive number" : "the run ended without a result");
    return;
  }
  // Whatever --by ignores is still noted, if the arms differ in it.
  for (const auto& [name, value] : run.labels) run.details.provenance["logged_" + name] = value;
  run.details.path = file.path;
  Labels labels = file.labels;
  labels.merge(run.labels);
  collector.measure("images_per_second", Better::higher);
  collector.add_outside(labels, run.rate.value_or(0), collector.keep(std::move(run.details)));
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
  copy(run.details.provenance, "cpu", "/machine_config/cpu_info/cpu_info");
  copy(run.details.provenance, "gpu", "/machine_config/gpu_info/model");
  copy(run.details.provenance, "tensorflow_version", "/tensorflow_version/version");
  if (run.labels.contains("data")) run.labels["data"] = data_label(run.labels["data"]);
  if (!benchmark.contains("run_parameters")) return run;
  for (const auto& parameter : benchmark["run_parameters"]) {
    const std::string name = parameter.at("name");
    if (name == "batch_size_per_device" && parameter.contains("float_value")) {
      run.labels["batch_size"] = fmt::to_string(parameter["float_value"].get<double>());
    } else if (name == "devices") {
      run.labels["gpus"] = std::to_string(split(parameter.at("string_value").get<std::string>(), ",").size());
    }
  }
  return run;
}

void read_header_line(std::string_view line, Run& run) {
  const auto after = [&](std::string_view key) { return trim(line.substr(key.size())); };
  if (line.starts_with("TensorFlow:")) run.details.provenance["tensorflow_version"] = after("TensorFlow:");
  if (line.starts_with("Model:")) run.labels["model"] = after("Model:");
  if (line.starts_with("Dataset:")) run.labels["data"] = data_label(after("Dataset:"));
  if (line.starts_with("Mode:")) run.labels["mode"] = after("Mode:");
  if (line.starts_with("Devices:")) run.labels["gpus"] = std::to_string(split(line, ",").size());
  if (line.ends_with(" per device")) {
    if (const auto size = to_number(line.substr(0, line.find(' '))))
      run.labels["batch_size"] = fmt::to_string(*size);
  }
}

}  // namespace

// current_examples_per_sec is a running mean, and the eval_ lines belong to a later evaluation.
void read_tf_metrics(const SourceFile& file, std::string_view text, Collector& collector) try {
  const auto beside = file.path.parent_path() / "benchmark.log";
  Run run = std::filesystem::exists(beside) ? describe(json::parse(read_text(beside))) : Run{};
  for (const auto& line : split(text, "\n")) {
    if (line.find(R"("average_examples_per_sec")") == std::string::npos) continue;
    if (run.rate)
      throw std::runtime_error("it holds the results of several runs, and benchmark.log describes only one");
    const auto metric = json::parse(line);
    run.rate = metric.at("value").get<double>();
    if (metric.contains("timestamp")) run.details.unix_time = unix_time(metric["timestamp"]);
  }
  add(file, run, collector);
} catch (const json::exception& error) {
  throw std::runtime_error(fmt::format("a damaged log of tf_cnn_benchmarks: {}", error.what()));
}

bool is_tf_console(std::string_view text) {
  return text.find(kTotal) != std::string_view::npos || text.find("TensorFlow:  ") != std::string_view::npos;
}

// Under Horovod every rank prints the header and the total of all. That is one run, at its slowest rank's
// rate.
void read_tf_console(const SourceFile& file, std::string_view text, Collector& collector) {
  // The total has two decimals. A file that ends before them was cut, and its number with it.
  if (const auto last = text.rfind(kTotal); last != std::string_view::npos &&
                                            text.find('\n', last) == std::string_view::npos &&
                                            !text.substr(0, text.size() - 2).ends_with('.')) {
    text = text.substr(0, last);
  }
  std::vector<Run> runs(1);
  for (const auto& raw : split(text, "\r\n")) {
    const auto line = trim(raw);
    if (line.starts_with("TensorFlow:") && runs.back().rate) runs.emplace_back();
    Run& run = runs.back();
    read_header_line(line, run);
    if (const auto place = line.find(kTotal); place != std::string_view::npos) {
      const double rate = to_number(trim(line.substr(place + kTotal.size()))).value_or(0);
      run.rate = std::min(run.rate.value_or(rate), rate);
    }
  }
  for (const auto& run : runs) {
    if (lower_case(label(run.labels, "mode")).find("eval") == std::string::npos ||
        lower_case(label(run.labels, "mode")).find("train") != std::string::npos) {
      add(file, run, collector);
    }
  }
}

}  // namespace tare::analysis
