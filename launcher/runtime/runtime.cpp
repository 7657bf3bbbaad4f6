#include "launcher/runtime/runtime.hpp"

#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include "launcher/os/archive.hpp"

namespace tare::launcher {
namespace {

using Maker = std::unique_ptr<Runtime> (*)(const RuntimeSpec&);
constexpr std::array<std::pair<std::string_view, Maker>, 6> kContainers{{{"apptainer", make_apptainer},
                                                                         {"singularity", make_apptainer},
                                                                         {"udocker", make_udocker},
                                                                         {"charliecloud", make_charliecloud},
                                                                         {"podman", make_podman},
                                                                         {"enroot", make_enroot}}};

void check_native(const RuntimeSpec& spec) {
  for (const auto& [key, unset] : {std::pair{"mode", spec.mode.empty()},
                                   {"image", spec.image.empty()},
                                   {"trainer", spec.trainer.empty()},
                                   {"program", spec.program.empty()},
                                   {"options", spec.options.empty()}}) {
    if (!unset) throw RuntimeError(key, "the kind 'native' has no container");
  }
}

void check_container(const RuntimeSpec& spec) {
  if (spec.kind != "udocker" && !spec.mode.empty()) throw RuntimeError("mode", "only udocker has modes");
  if (spec.image.empty() && !spec.trainer.empty()) {
    throw RuntimeError("trainer", "the twin image has its own trainer; this key goes with `image`");
  }
  for (const auto& [name, value] : spec.env) {
    if (name == "PATH" || name.starts_with("LD_")) {
      throw RuntimeError("env." + name,
                         fmt::format(R"(container runtimes drop this variable on the way in. Use )"
                                     R"(options = ["--env={}=..."])",
                                     name));
    }
  }
}

}  // namespace

void Runtime::pack(const std::filesystem::path& root, const std::filesystem::path& file) const {
  make_archive(root, file, /*compressed=*/false);
}

std::unique_ptr<Runtime> make_runtime(const RuntimeSpec& spec) {
  if (spec.kind != "command" && !(spec.prefix.empty() && spec.mount.empty()))
    throw RuntimeError(spec.prefix.empty() ? "mount" : "prefix", R"(this key goes with kind = "command")");
  if (spec.kind == "native") {
    check_native(spec);
    return nullptr;
  }
  if (spec.has_image()) check_container(spec);
  for (const auto& [kind, make] : kContainers) {
    if (spec.kind == kind) return make(spec);
  }
  if (spec.kind == "command") return make_prefix(spec);
  throw RuntimeError("kind", fmt::format("there is no runtime '{}'. The kinds are native, {} and command",
                                         spec.kind, fmt::join(container_kinds(), ", ")));
}

std::vector<std::string> container_kinds() {
  std::vector<std::string> kinds;
  kinds.reserve(kContainers.size());
  for (const auto& [kind, make] : kContainers) kinds.emplace_back(kind);
  return kinds;
}

std::string program_of(const RuntimeSpec& spec) {
  if (!spec.program.empty()) return spec.program;
  return spec.kind == "charliecloud" ? "ch-run" : spec.kind;
}

std::string user_name() {
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) throw std::runtime_error("this runtime needs a user name, and this user has none");
  return user->pw_name;
}

std::string ask_version(const RuntimeSpec& spec, const Command& command) {
  if (!find_program(program_of(spec))) {
    throw RuntimeError("program",
                       fmt::format("{} is not installed, or not on PATH. Load its module, or name it "
                                   "with `program`",
                                   program_of(spec)));
  }
  try {
    Invocation invocation{.command = command, .timeout = std::chrono::minutes(2)};
    invocation.environment.try_emplace("USER", "nobody");  // ch-run does nothing without one
    const auto output = output_of(invocation);
    return output.empty() ? run(invocation).errors : output;  // where ch-run prints it
  } catch (const std::runtime_error& error) {
    throw RuntimeError("program", error.what());
  }
}

}  // namespace tare::launcher
