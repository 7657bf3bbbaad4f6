#include <fmt/format.h>

#include "launcher/os/folders.hpp"
#include "launcher/runtime/image.hpp"
#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// Apptainer, and Singularity, from which it took its command line.
class Apptainer final : public Runtime {
 public:
  explicit Apptainer(RuntimeSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::string container() const override { return spec_.kind; }

  [[nodiscard]] std::string check() const override {
    auto version = last_lines(ask_version(spec_, {program_of(spec_), "--version"}), 1);
    if (spec_.kind == "singularity" && version.find("apptainer") != std::string::npos) {
      throw RuntimeError("program",
                         fmt::format("this singularity is an alias of {}. Use the kind 'apptainer', or "
                                     "name the real one with `program`",
                                     version));
    }
    return version;
  }

  void prepare(const fs::path& image, const fs::path& home) const override {
    if (is_sif(image)) {
      copy_tree(image, home / "image");
      output_of({{program_of(spec_), "inspect", home / "image"}});
    } else if (is_saved_image(image)) {
      output_of({{program_of(spec_), "build", "--disable-cache", home / "image",
                  "docker-archive:" + image.string()}});
    } else {
      unpack_image(spec_, image, home / "image");
    }
  }

  // The environment goes in whole, since MPI finds its peers through it. Without the home folder,
  // libraries that were built below it come from the image and not from the host.
  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    Command words{program_of(spec_), "exec", "--no-home", "--pwd=/",
                  fmt::format("--bind={}", kEachScratchFolder)};
    if (spec_.gpus) words.emplace_back("--nv");
    for (const auto& mount : mounts) words.push_back("--bind=" + mount.text());
    return {.command = joined({words, spec_.options, {home / "image"}, command})};
  }

  void pack(const fs::path& root, const fs::path& file) const override {
    output_of({{program_of(spec_), "build", file, root}});
  }

 private:
  RuntimeSpec spec_;
};

}  // namespace

std::unique_ptr<Runtime> make_apptainer(const RuntimeSpec& spec) { return std::make_unique<Apptainer>(spec); }

}  // namespace tare::launcher
