#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/runlog/files.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/runtime/twin.hpp"

namespace tare::launcher {

int image_build_command(const ImageOptions& options) {
  namespace fs = std::filesystem;
  const auto runtime = make_runtime({.name = options.runtime, .kind = options.runtime});
  std::ignore = runtime->check();
  const auto output = fs::absolute(options.output);
  if (fs::exists(output)) throw std::invalid_argument(fmt::format("{} exists already", output.string()));
  if (!fs::is_directory(output.parent_path()))
    throw std::invalid_argument("there is no folder " + output.parent_path().string());

  catch_interruptions();
  const auto root = output.parent_path() / fmt::format(".tare-twin-{}", getpid());
  fs::create_directory(root);
  try {
    assemble_twin(sibling_program("tare-train"), root);
    runlog::publish(output, [&](const fs::path& draft) { runtime->pack(root, draft); });
  } catch (...) {
    fs::remove_all(root);
    throw;
  }
  fs::remove_all(root);
  std::cout << output.string() << '\n';
  return 0;
}

}  // namespace tare::launcher
