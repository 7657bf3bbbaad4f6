#include <fmt/format.h>

#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// Apptainer, and Singularity, from which it took its command line.
class Apptainer final : public Runtime {
 public:
  explicit Apptainer(RuntimeSpec spec) : spec_(std::move(spec)) {
    if (!spec_.mode.empty()) throw RuntimeError("mode", "only udocker has modes");
  }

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
    if (spec_.image.empty()) {
      fs::create_directory_symlink(fs::relative(image, home), home / "image");  // the twin is frozen already
      return;
    }
    fs::copy(image, home / "image", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    if (fs::is_regular_file(image)) output_of({{program_of(spec_), "inspect", home / "image"}});
  }

  // The environment goes in whole, since MPI finds its peers through it. Without the home folder,
  // libraries that were built below it come from the image and not from the host.
  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    Command words{program_of(spec_), "exec", "--no-home", "--pwd=/",
                  fmt::format("--bind{}", kScratchPlaceholder)};
    for (const auto& mount : mounts) words.push_back("--bind=" + mount.text());
    words.insert(words.end(), spec_.options.begin(), spec_.options.end());
    words.push_back(home / "image");
    words.insert(words.end(), command.begin(), command.end());
    return {.command = words};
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
