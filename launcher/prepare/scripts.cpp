#include "launcher/prepare/scripts.hpp"

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/failure.hpp"
#include "launcher/prepare/launch.hpp"
#include "launcher/script/script.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// What starts a cell's runs under an arm, which is the same in all its blocks.
using Starts = std::map<std::pair<const Cell*, size_t>, std::string>;

Script script_of(const Folder& folder, const Manifest& manifest, const Scheduler& scheduler, const Job& job,
                 Starts& starts) {
  const Study& study = manifest.study;
  const auto arms = arms_of(study, job.shape);
  Script script{.study = study.name,
                .results = folder.root(),
                .directives = scheduler.directives(job, manifest.limits),
                .task = scheduler.task_expression(manifest.limits),
                .modules = study.site.modules,
                .stages = study.workload.contains("stage"),
                .own_template = study.site.job_template};
  for (const auto& allocation : job.allocations) {
    auto& blocks = script.allocations.emplace_back();
    for (const Block& block : allocation.blocks) {
      blocks.push_back({.title = fmt::format("block {} of {}", block.number, block.cell->describe(study))});
      const auto place = folder.block(block).string();
      const auto add_run = [&](std::string_view name, size_t arm) {
        auto& start = starts[{block.cell, arm}];
        if (start.empty())
          start = shell_line(run_words(folder, manifest, scheduler, *block.cell, arms[arm]), script.results);
        const auto run = shell_line({fmt::format("{}/{}", place, name)}, script.results);
        blocks.back().runs.push_back(fmt::format("tare step {} -- {}", run, start));
      };
      const auto order = block_order(arms.size(), block.number, study.seed, block.cell->id);
      if (study.warm_up)
        add_run(runlog::kWarmUp, order.back());  // so that no measured run follows one of its own arm
      for (const size_t arm : order) add_run(arms[arm].name, arm);
    }
  }
  return script;
}

void clear_away(const Folder& folder) {
  std::error_code absent;
  const auto earlier = folder.scripts() / "earlier";
  const auto place =
      earlier / std::to_string(1 + std::ranges::distance(fs::directory_iterator(earlier, absent)));
  for (const auto& old : std::vector<fs::path>(fs::directory_iterator(folder.scripts()), {})) {
    if (!old.filename().string().starts_with("nodes") || old.extension() != ".sbatch") continue;
    if (fs::is_empty(folder.runs())) {
      fs::remove(old);
    } else {
      fs::create_directories(place);
      fs::rename(old, place / old.filename());
    }
  }
}

}  // namespace

std::vector<Submission> write_scripts(const Folder& folder, const Manifest& manifest,
                                      const std::vector<Job>& jobs) {
  if (jobs.empty()) return {};
  fs::create_directories(folder.scripts());
  clear_away(folder);
  const auto scheduler = make_scheduler(manifest.study, folder.output());
  std::vector<Submission> submissions;
  Starts starts;
  for (const Job& job : jobs) {
    const auto path = folder.scripts() / (job.name + ".sbatch");
    publish_text(path, render(script_of(folder, manifest, *scheduler, job, starts)));
    submissions.push_back({path, job.allocations.size()});
  }
  return submissions;
}

}  // namespace tare::launcher
