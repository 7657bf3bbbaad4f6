#include "launcher/runtime/runtime.hpp"

#include <fmt/format.h>

namespace tare::launcher {
namespace {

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

std::unique_ptr<Runtime> make_runtime(const RuntimeSpec& spec) {
  if (spec.kind == "native") {
    check_native(spec);
    return nullptr;
  }
  check_container(spec);
  if (spec.kind == "apptainer" || spec.kind == "singularity") return make_apptainer(spec);
  if (spec.kind == "udocker") return make_udocker(spec);
  throw RuntimeError(
      "kind", fmt::format("there is no runtime '{}'. Set `kind` to native, apptainer, singularity or udocker",
                          spec.kind));
}

std::string program_of(const RuntimeSpec& spec) { return spec.program.empty() ? spec.kind : spec.program; }

std::string ask_version(const RuntimeSpec& spec, const Command& command) {
  if (!find_program(program_of(spec))) {
    throw RuntimeError("program",
                       fmt::format("{} is not installed, or not on PATH. Load its module, or name it "
                                   "with `program`",
                                   program_of(spec)));
  }
  try {
    return output_of({.command = command, .timeout = std::chrono::minutes(2)});
  } catch (const std::runtime_error& error) {
    throw RuntimeError("program", error.what());
  }
}

}  // namespace tare::launcher
