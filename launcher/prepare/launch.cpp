#include "launcher/prepare/launch.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "launcher/os/folders.hpp"
#include "launcher/prepare/images.hpp"
#include "launcher/rank/observation.hpp"
#include "launcher/runtime/twin.hpp"
#include "launcher/study/placeholders.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// An argument that names one of the host's files. In a user's own image, the system's folders are the
// image's.
bool is_worth_mounting(const fs::path& path, const RuntimeSpec& spec) {
  const auto below = [&](std::initializer_list<const char*> folders) {
    return std::ranges::any_of(folders, [&](const char* folder) { return is_below(path, folder); });
  };
  std::error_code unreadable;
  return path.is_absolute() && path.parent_path() != "/" &&
         path.string().find_first_of(":,\n") == std::string::npos && !below({"/proc", "/sys", "/dev"}) &&
         (spec.image.empty() || !below({"/usr", "/opt", "/etc", "/bin", "/sbin", "/lib", "/lib64"})) &&
         fs::exists(path, unreadable);
}

class RunLine {
 public:
  RunLine(const Folder& folder, const Manifest& manifest, Cell cell, const RuntimeSpec& spec)
      : folder_(&folder),
        manifest_(&manifest),
        cell_(std::move(cell)),
        spec_(&spec),
        runtime_(make_runtime(spec)) {
    if (const auto data = cell_.data_path(); cell_.stages("data") && !data.empty())
      cell_.workload["data"] = staged_data(data);
  }

  [[nodiscard]] Command words(const Scheduler& scheduler, Environment settings) {
    const Study& study = manifest_->study;
    if (study.site.binds_ranks()) settings[kBindVariable] = std::to_string(cell_.shape.cpus_per_rank);
    if (study.site.bind_cpus && !study.command.empty())
      settings.try_emplace("OMP_NUM_THREADS", std::to_string(cell_.shape.cpus_per_rank));
    // The rest follows the runtime's words, as the arguments of the program inside.
    const auto [program, rest] = cell_.is_observed(study) ? observed() : training();
    Launch launch{.command = program};
    if (runtime_) {
      if (runtime_->needs_rank_inside()) launch.command = joined({own("tare-rank"), {"--"}, program});
      const fs::path home =
          cell_.stages("image") ? fs::path(staged_container(*spec_)) : container_home(*folder_, *spec_);
      launch = runtime_->wrap(home, mounts(), launch.command);
    }
    launch.environment.merge(environment_);
    launch.environment.merge(settings);
    Command assignments;
    for (const auto& [name, value] : launch.environment)
      assignments.push_back(fmt::format("{}={}", name, value));
    const bool starts_inside = !launch.srun_options.empty();
    return joined({scheduler.launcher(cell_.shape),
                   launch.srun_options,
                   starts_inside ? own("tare-rank") : Command{folder_->programs() / "tare-rank"},
                   assignments,
                   {"--"},
                   starts_inside ? program : launch.command,
                   rest});
  }

 private:
  // One of tare's programs, as a rank of this arm can start it.
  Command own(std::string_view name) {
    if (!spec_->has_image()) return {folder_->programs() / name};
    if (spec_->image.empty() || !runtime_->can_mount_twin()) return {fs::path(kProgramsInImage) / name};
    mounts_twin_ = true;
    if (name == "tare-train" || name == "tare-probe") environment_ = mounted_twin_environment();
    return in_mounted_twin(name);
  }

  Command trainer() {
    if (spec_->image.empty() || spec_->trainer == "bind") return own("tare-train");
    return {spec_->trainer.empty() ? (fs::path(kProgramsInImage) / "tare-train").string() : spec_->trainer};
  }

  std::pair<Command, Command> training() {
    if (cell_.workload.contains("init")) paths_.insert(cell_.workload.at("init"));
    // The first run, which only warms up, measures the kernels. All others replay its choice, but for an
    // image's own cuDNN, which may be of another version.
    const bool has_own_cudnn = spec_->gpus && !spec_->image.empty() && spec_->trainer != "bind";
    const auto kernels = has_own_cudnn ? fmt::format("kernels-{}.json", spec_->name) : "kernels.json";
    return {trainer(), joined({cell_.trainer_arguments(),
                               {"--kernels=" + (folder_->runs() / cell_.id / kernels).string()}})};
  }

  std::pair<Command, Command> observed() {
    return {own("tare-observe"), joined({{std::string(kThen)}, observed_command()})};
  }

  Command observed_command() {
    const Study& study = manifest_->study;
    if (cell_.builtin == kSelfTest) return joined({trainer(), {"--self-test", "--device=gpu"}});
    if (cell_.builtin == kHandshake) {
      auto data = study.workload.contains("data") ? study.workload.at("data") : Command{};
      std::erase(data, "synthetic");
      paths_.insert(data.begin(), data.end());
      return joined({own("tare-probe"), {"handshake"}, data});
    }
    if (!cell_.builtin.empty())
      return joined({own("tare-probe"), {cell_.shape.gpus_per_node > 0 ? "gpu" : "cpu"}});
    auto command = users_command(study, cell_, *spec_);
    if (spec_->image.empty() && manifest_->programs.contains(command[0]))
      command[0] = manifest_->programs.at(command[0]);
    paths_.insert(study.home());
    for (const auto& word : std::span(command).subspan(spec_->has_image() ? 1 : command.size())) {
      const auto path = (fs::path(study.home()) / word.substr(word.starts_with('-') ? word.find('=') + 1 : 0))
                            .lexically_normal();
      if (is_worth_mounting(path, *spec_)) paths_.insert(path);
    }
    return command;
  }

  // Without those that lie in another. Every container has /tmp.
  [[nodiscard]] std::vector<Mount> mounts() {
    paths_.insert({folder_->runs(), cell_.data_path()});
    paths_.insert(manifest_->study.site.binds.begin(), manifest_->study.site.binds.end());
    std::vector<Mount> found;
    for (const auto& path : paths_) {
      if (path.empty() || path == "/" || is_below(path, "/tmp") ||
          (!found.empty() && is_below(path, found.back().host)))
        continue;
      found.push_back({path, path});
    }
    if (mounts_twin_) found.push_back({folder_->twin(), std::string(kTwinMount)});
    return found;
  }

  const Folder* folder_;
  const Manifest* manifest_;
  Cell cell_;
  const RuntimeSpec* spec_;
  std::unique_ptr<Runtime> runtime_;
  std::set<fs::path> paths_;
  Environment environment_;
  bool mounts_twin_ = false;
};

}  // namespace

Command run_words(const Folder& folder, const Manifest& manifest, const Scheduler& scheduler,
                  const Cell& cell, const Arm& arm) {
  return RunLine(folder, manifest, cell, arm.runtime).words(scheduler, arm.settings);
}

Command users_command(const Study& study, const Cell& cell, const RuntimeSpec& spec) {
  auto words = spec.command.empty() ? study.command : spec.command;
  const auto values = cell.placeholders();
  for (auto& word : words) word = fill_placeholders(word, values);
  return words;
}

std::string staged_data(const fs::path& data) {
  return fmt::format("{}/data-{}/{}", kStagedFolder, hash_text(data.string()), data.filename().string());
}

std::string staged_container(const RuntimeSpec& spec) {
  return fmt::format("{}/image-{}", kStagedFolder, spec.name);
}

}  // namespace tare::launcher
