#include <algorithm>

#include <fmt/ranges.h>

#include "analysis/common/text.hpp"
#include "analysis/report/tables/tables.hpp"
#include "analysis/stats/diagnostics.hpp"

namespace tare::analysis {
namespace {

std::string count_span(const std::vector<size_t>& counts) {
  const auto [least, most] = std::ranges::minmax(counts);
  return span_of(std::to_string(least), std::to_string(most));
}

void add_setting(const std::vector<Sample>& runs, Sentences& sentences) {
  const auto gather = [&](std::initializer_list<std::pair<const char*, const char*>> items) {
    std::vector<std::string> found;
    for (const auto& [item, prefix] : items) {
      for (const auto& value : recorded(runs, item)) found.push_back(prefix + value);
    }
    return listed(found);
  };
  if (const auto hardware = gather({{"cpu", ""}, {"gpu", ""}}); !hardware.empty())
    sentences.push_back("Hardware: " + hardware + '.');
  if (shared_machine_note(runs)) sentences.emplace_back("The nodes shared one machine.");
  const auto software = gather({{"kernel", "Linux "},
                                {"tare_version", "tare "},
                                {"driver_version", "NVIDIA driver "},
                                {"cuda_version", "CUDA "},
                                {"cudnn_version", "cuDNN "},
                                {"nccl_version", "NCCL "},
                                {"onednn_version", "oneDNN "},
                                {"tensorflow_version", "TensorFlow "},
                                {"mpi_version", ""},
                                {"runtime_version", ""}});
  if (!software.empty()) sentences.push_back("Software: " + software + '.');
  std::set<std::string> settings;
  for (const auto& words : recorded(runs, "settings"))
    std::ranges::copy(split(words, " "), std::inserter(settings, settings.end()));
  if (!settings.empty())
    sentences.push_back(
        fmt::format("Variables set, for the arms that the provenance names: {}.", listed(settings)));
}

void add_design(const Analysis& analysis, const std::vector<Sample>& runs, Sentences& sentences) {
  std::vector<size_t> repeats;
  std::set<std::string> arms;
  for (const auto& group : analysis.grouping.groups) {
    for (const auto& arm : group.arms) {
      repeats.push_back(replicates_of(arm.samples, logarithm).size());
      arms.insert(arm.name);
    }
  }
  sentences.push_back(fmt::format("We measured {} in {} over {}{}, with n = {} each.",
                                  analysis.measurements.value_name, counted(runs.size(), "run"),
                                  counted(analysis.grouping.groups.size(), "configuration"),
                                  arms.contains("") ? "" : " under " + listed(arms), count_span(repeats)));
  if (!std::ranges::all_of(runs,
                           [](const Sample& run) { return run.details != nullptr && run.details->design; }))
    return;
  const auto all_designs = [&](const std::function<bool(const runlog::Design&)>& test) {
    return std::ranges::all_of(analysis.measurements.details,
                               [&](const Details& log) { return !log.design || test(*log.design); });
  };
  const auto& figure_name = analysis.measurements.value_name;
  if (figure_name == runlog::kImagesPerSecond && figure("seconds")(runs[0])) {
    sentences.emplace_back(
        "A run's figure is the images of all ranks over the slowest rank's time for the steps after "
        "warm-up.");
  } else if (figure_name == runlog::kWallTime) {
    sentences.emplace_back("A run's figure is the slowest rank's wall time, taken inside its container.");
  }
  sentences.push_back(
      fmt::format("Each block ran all arms of a configuration back to back in one allocation, {}in a "
                  "seeded order balanced "
                  "across blocks.",
                  all_designs(&runlog::Design::warmed_up) ? "after one discarded run, " : ""));
  if (!all_designs([](const runlog::Design& design) { return design.wave == 1; })) {
    sentences.emplace_back(
        "The number of blocks followed from a first wave by Stein's two-stage rule, and paired intervals "
        "keep that "
        "wave's variance and degrees of freedom.");
  }
}

// Also what all runs share, which no table shows.
void add_work(const Analysis& analysis, Sentences& sentences) {
  std::map<std::string, std::set<std::string, decltype(&natural_less)>> factors;
  for (const auto& [labels, samples] : analysis.measurements.series) {
    if (samples.empty() || samples[0].details == nullptr || !samples[0].details->own) continue;
    for (const auto& [column, value] : labels)
      factors.try_emplace(column, natural_less).first->second.insert(value);
  }
  std::vector<std::string> parts;
  for (const auto& [column, values] : factors) {
    if (column != kRuntime && column != "study")
      parts.push_back(fmt::format("{} {}", column, listed(values)));
  }
  if (!parts.empty()) sentences.push_back(fmt::format("The work was: {}.", fmt::join(parts, "; ")));
}

void add_test(const Analysis& analysis, Sentences& sentences) {
  const auto& rows = analysis.overhead;
  if (rows.empty()) return;
  sentences.push_back(fmt::format("Overhead is {}, from geometric means.",
                                  meaning_of_overhead(analysis.measurements, analysis.grouping.baseline)));
  const size_t family = holm_family(rows);
  if (family == 0) {
    sentences.emplace_back("The data allows no intervals or tests.");
    return;
  }
  const auto paired = static_cast<size_t>(
      std::ranges::count_if(rows, [](const Overhead& row) { return row.paired && row.p_holm; }));
  std::vector<std::string> tests;
  if (paired > 0)
    tests.push_back(fmt::format("the paired t-test over blocks ({})", counted(paired, "comparison")));
  if (paired < family)
    tests.push_back(fmt::format("Welch's t-test ({})", counted(family - paired, "comparison")));
  sentences.push_back(
      fmt::format("Its 95% interval and p come from {} on logarithms, with Holm's correction over a family "
                  "of {}. An arm is "
                  "equivalent if its interval lies within {}% on both sides, and otherwise slower or faster "
                  "if Holm's p is below "
                  "0.05. No outlier was dropped.",
                  fmt::join(tests, " and "), family, analysis.margin_pct));
}

}  // namespace

Table methods(const Analysis& analysis) {
  Sentences sentences;
  if (const auto runs = analysis.all_samples(); !runs.empty()) {
    add_design(analysis, runs, sentences);
    add_work(analysis, sentences);
    add_setting(runs, sentences);
    add_test(analysis, sentences);
  }
  add_omissions(analysis, sentences);
  sentences.emplace_back("The analysis is that of tare " TARE_VERSION ".");
  return {.name = "methods", .title = "Methods", .caption = fmt::to_string(fmt::join(sentences, " "))};
}

}  // namespace tare::analysis
