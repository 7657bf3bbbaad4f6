#include "launcher/step/finish.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/provenance.hpp"
#include "launcher/prepare/launch.hpp"
#include "launcher/runtime/twin.hpp"
#include "launcher/step/figures.hpp"
#include "launcher/step/observed.hpp"
#include "launcher/step/output.hpp"
#include "launcher/step/printout.hpp"
#include "launcher/step/verify.hpp"

namespace tare::launcher {
namespace {

Expectation expectation_of(const Run& run) {
  const auto& spec = run.runtime();
  const auto& site = run.manifest.study.site;
  const auto runtime = make_runtime(spec);
  return {.ranks = run.cell.shape.ranks(),
          .hosts = site.scheduler == "local" ? 1 : run.cell.shape.nodes,
          .container = runtime ? runtime->container() : runlog::container(),  // tare itself may run in one
          .twin = spec.has_image() && spec.image.empty() ? twin_identity(run.folder.twin()) : "",
          .transport = site.transport};
}

void add_provenance(const Run& run, const Expectation& expected, runlog::Labels& provenance) {
  const auto& manifest = run.manifest;
  const auto& spec = run.runtime();
  std::vector<std::string> settings;
  for (const auto& [name, value] : run.arms[run.arm].settings) {
    // A study's own variables may hold secrets.
    const bool is_own = spec.env.contains(name) || manifest.study.site.env.contains(name);
    settings.push_back(is_own ? name : fmt::format("{}={}", name, value));
  }
  provenance["settings"] = fmt::to_string(fmt::join(settings, " "));
  if (spec.kind != "native") provenance["runtime_version"] = manifest.runtime_versions.at(spec.name);
  if (spec.has_image())
    provenance["image_hash"] = spec.image.empty() ? expected.twin : manifest.image_hashes.at(spec.name);
  if (!spec.command.empty()) provenance["own_command"] = fmt::to_string(fmt::join(spec.command, " "));
  if (manifest.study.command.empty() || !run.cell.builtin.empty() || !spec.image.empty()) return;
  const auto program = users_command(manifest.study, run.cell, spec)[0];
  if (!manifest.programs.contains(program)) return;
  provenance["program_hash"] = hash_file(manifest.programs.at(program));
  if (provenance["program_hash"] != manifest.program_hashes.at(program))
    throw std::runtime_error(manifest.programs.at(program) + " has changed since the study began");
}

}  // namespace

runlog::RunLog finish_log(const Run& run, double launched) {
  const Study& study = run.manifest.study;
  const bool observed = run.cell.is_observed(study);
  if (!observed && !std::filesystem::exists(run.draft()))
    throw std::runtime_error("the trainer ended without writing its log");
  auto log = observed ? collect_observations(run.claim(), run.cell.shape.ranks()) : runlog::read(run.draft());
  auto& summary = log.summary;
  if (!run.cell.builtin.empty()) {
    add_probes(summary, run.file(".out"));
  } else if (observed) {
    summary.provenance["not_found"] = not_found_in(run.file(".out"));
  }
  const auto expected = expectation_of(run);
  verify(log, expected);
  add_metrics(run, summary);
  add_factors(run, summary.factors);
  add_provenance(run, expected, summary.provenance);
  summary.runtime = run.name;
  summary.design = {
      .study = run.manifest.id,
      .name = study.name,
      .cell = run.cell.id,
      .attempt = run.attempt,
      .block = run.block,
      .position = 1 + static_cast<int>(std::ranges::find(run.order, run.arm) - run.order.begin()),
      .wave = run.block > study.repeats ? 2 : 1,
      .margin_pct = study.margin,
      .differs = run.runtime().differs,
      .warmed_up = study.warm_up,
      .scaling = application_of(study, run.cell).scaling};
  // Rank 0 shares this node, and so this clock.
  summary.startup_s = summary.figures.at("first_step_unix_s") - launched;
  summary.figures["nodes"] = run.cell.shape.nodes;  // the local scheduler's are pretended
  return log;
}

}  // namespace tare::launcher
