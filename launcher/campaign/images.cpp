#include "launcher/campaign/images.hpp"

#include <functional>
#include <iostream>
#include <random>

#include <fmt/format.h>

#include "launcher/runtime/twin.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// Builds under a name of its own and then links `name` to it. That needs no lock, and unlike a rename
// it leaves the folder at the path that udocker's F modes have written into its files.
void build_once(const fs::path& name, std::string_view what,
                const std::function<void(const fs::path&)>& build) {
  if (fs::exists(name)) return;
  std::cerr << fmt::format("Preparing {}\n", what);
  const fs::path own = fmt::format("{}+{:08x}", name.string(), std::random_device{}());
  std::error_code ignored;
  fs::create_directories(own);
  try {
    build(own);
    fs::create_directory_symlink(own.filename(), name);
  } catch (const std::exception& error) {
    fs::remove_all(own, ignored);
    if (!fs::exists(name)) throw std::runtime_error(fmt::format("cannot prepare {}: {}", what, error.what()));
  }
}

}  // namespace

void prepare_images(const Folder& folder, const Manifest& manifest) {
  for (const auto& spec : manifest.study.runtimes) {
    const auto runtime = make_runtime(spec);
    if (!runtime) continue;
    if (uses_twin(spec)) {
      build_once(folder.twin(), "the twin image",
                 [&](const fs::path& root) { assemble_twin(folder.trainer(), root); });
    }
    build_once(folder.images() / spec.name, "the container of " + spec.name, [&](const fs::path& home) {
      if (!spec.image.empty() && hash_tree(spec.image) != manifest.image_hashes.at(spec.name)) {
        throw std::runtime_error(spec.image + " has changed since the study was planned");
      }
      runtime->prepare(spec.image.empty() ? folder.twin() : fs::path(spec.image), home);
    });
  }
}

}  // namespace tare::launcher
