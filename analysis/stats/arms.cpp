#include "analysis/stats/arms.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/common/text.hpp"

namespace tare::analysis {

const Arm* Group::find(const std::string& name) const {
  const auto arm = std::ranges::find(arms, name, &Arm::name);
  return arm != arms.end() ? &*arm : nullptr;
}

Grouping group_runs(const Measurements& measurements, std::vector<std::string> columns, std::string compare,
                    std::string baseline) {
  std::map<std::vector<std::string>, std::map<std::string, Arm>> runs;
  const auto arm_of = [&](const Labels& labels) -> Arm& {
    std::vector<std::string> key;
    key.reserve(columns.size());
    for (const auto& column : columns) key.push_back(label(labels, column));
    const auto& name = label(labels, compare);
    return runs[key].try_emplace(name, Arm{name}).first->second;
  };
  for (const auto& [labels, samples] : measurements.series) {
    auto& all = arm_of(labels).samples;
    all.insert(all.end(), samples.begin(), samples.end());
  }
  for (const auto& [labels, count] : measurements.failures) arm_of(labels).failed += count;
  std::vector<Group> groups;
  for (auto& [labels, arms] : runs) {
    auto& group = groups.emplace_back(Group{labels});
    for (auto& [name, arm] : arms) (arm.samples.empty() ? group.lost : group.arms).push_back(std::move(arm));
    std::ranges::sort(group.arms, natural_less, &Arm::name);
    std::ranges::stable_partition(group.arms, [&](const Arm& arm) { return arm.name == baseline; });
  }
  std::ranges::sort(groups, [](const Group& one, const Group& other) {
    return std::ranges::lexicographical_compare(one.labels, other.labels, natural_less);
  });
  const auto lost =
      std::ranges::stable_partition(groups, [](const Group& group) { return !group.arms.empty(); });
  std::vector lost_groups(std::move_iterator(lost.begin()), std::move_iterator(lost.end()));
  groups.erase(lost.begin(), lost.end());
  return {std::move(compare), std::move(baseline), std::move(columns), std::move(groups),
          std::move(lost_groups)};
}

std::optional<double> logarithm(const Sample& sample) { return std::log(sample.value); }

std::set<std::string> recorded(const std::vector<Sample>& samples, const std::string& item) {
  std::set<std::string> values;
  const Labels* previous = nullptr;
  for (const auto& sample : samples) {
    if (sample.details == nullptr || &sample.details->provenance.get() == previous) continue;
    previous = &sample.details->provenance.get();
    values.insert(label(*previous, item));
  }
  values.erase("");
  return values;
}

Measure figure(std::string name) {
  return [name = std::move(name)](const Sample& sample) -> std::optional<double> {
    if (sample.details == nullptr) return std::nullopt;
    const auto found = sample.details->figures.find(name);
    return found != sample.details->figures.end() ? std::optional(found->second) : std::nullopt;
  };
}

std::vector<double> mean_phases(const Arm& arm) {
  std::vector<double> seconds;
  for (const std::string phase : runlog::kPhases) {
    const auto values = values_of(replicates_of(arm.samples, figure(phase + "_s")));
    if (values.empty()) return {};
    seconds.push_back(mean(values));
  }
  return seconds;
}

std::vector<Replicate> replicates_of(const std::vector<Sample>& samples, const Measure& measure) {
  std::vector<Replicate> runs;
  runs.reserve(samples.size());
  for (const auto& sample : samples) {
    const auto* details = sample.details;
    const bool later = details != nullptr && details->design && details->design->wave > 1;
    if (const auto value = measure(sample)) runs.push_back({sample.block, *value, !later});
  }
  if (!std::ranges::is_sorted(runs, {}, &Replicate::block))
    std::ranges::stable_sort(runs, {}, &Replicate::block);
  std::vector<Replicate> replicates;
  replicates.reserve(runs.size());
  for (int in_block = 0; const auto& run : runs) {
    if (run.block == Sample::kNoBlock || replicates.empty() || replicates.back().block != run.block) {
      replicates.push_back(run);
      in_block = 1;
    } else {
      replicates.back().value += (run.value - replicates.back().value) / ++in_block;
    }
  }
  return replicates;
}

std::vector<double> values_of(const std::vector<Replicate>& replicates) {
  std::vector<double> values(replicates.size());
  std::ranges::transform(replicates, values.begin(), &Replicate::value);
  return values;
}

Estimate mean_over(const std::vector<Replicate>& replicates) {
  auto first_wave = replicates;
  std::erase_if(first_wave, [](const Replicate& replicate) { return !replicate.in_first_wave; });
  return two_stage_mean(values_of(replicates), values_of(first_wave));
}

std::vector<Sample> Contrast::used(const Arm& arm) const {
  auto samples = arm.samples;
  if (pairs.empty()) return samples;
  std::erase_if(samples, [&](const Sample& sample) {
    return !std::ranges::binary_search(pairs, sample.block, {}, &Replicate::block);
  });
  return samples;
}

std::optional<Contrast> contrast(const Arm& arm, const Arm& baseline, const Measure& measure) {
  const auto own = replicates_of(arm.samples, measure);
  const auto base = replicates_of(baseline.samples, measure);
  if (own.empty() || base.empty()) return std::nullopt;
  std::vector<Replicate> pairs;
  for (auto partner = base.begin(); const auto& [block, value, in_first_wave] : own) {
    if (block == Sample::kNoBlock) continue;
    while (partner != base.end() && partner->block < block) ++partner;
    if (partner != base.end() && partner->block == block)
      pairs.push_back({block, value - partner->value, in_first_wave});
  }
  if (pairs.size() >= 2) return Contrast{mean_over(pairs), pairs.size(), pairs.size(), pairs};
  return Contrast{difference_of_means(values_of(own), values_of(base)), own.size(), base.size()};
}

}  // namespace tare::analysis
