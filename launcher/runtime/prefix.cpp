#include <utility>

#include "launcher/os/folders.hpp"
#include "launcher/runtime/image.hpp"
#include "launcher/runtime/runtime.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// The kind "command": whatever a site has, as words before each rank's program.
class Prefix final : public Runtime {
 public:
  explicit Prefix(RuntimeSpec spec) : spec_(std::move(spec)) {
    if (spec_.prefix.empty())
      throw RuntimeError("prefix", R"(the kind "command" needs a `prefix`, such as ["shifter"])");
    if (!spec_.image.empty() && !spec_.has_image())
      throw RuntimeError("image", "`prefix` has no {image} to stand for it");
    if (!spec_.program.empty() || !spec_.options.empty())
      throw RuntimeError(spec_.options.empty() ? "program" : "options", "write this into `prefix`");
    if (!spec_.mount.empty() && spec_.mount.find("{host}") == std::string::npos)
      throw RuntimeError("mount", R"(an option such as "--volume={host}:{inside}")");
  }

  [[nodiscard]] std::string container() const override { return ""; }

  [[nodiscard]] std::string check() const override {
    if (!find_program(spec_.prefix[0]))
      throw RuntimeError("prefix", spec_.prefix[0] + " is not installed, or not on PATH");
    return fs::path(spec_.prefix[0]).filename();
  }

  // A file is left as it is, since only the site knows its kind.
  void prepare(const fs::path& image, const fs::path& home) const override {
    if (fs::is_directory(image) || spec_.is_remote()) {
      unpack_image(spec_, image, home / "image");
    } else {
      copy_tree(image, home / "image");
    }
  }

  // The mounts go before the word that names the image, or else after the last.
  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    auto all = mounts;
    all.insert(all.begin(), {std::string(kEachScratchFolder), std::string(kEachScratchFolder)});
    Command options;
    for (const auto& [host, inside] : spec_.mount.empty() ? std::vector<Mount>{} : all)
      options.push_back(replaced(replaced(spec_.mount, "{host}", host), "{inside}", inside));
    Launch launch;
    for (const auto& word : spec_.prefix) {
      const auto filled = replaced(word, "{image}", (home / "image").string());
      launch.command =
          joined({launch.command, filled != word ? std::exchange(options, {}) : Command{}, {filled}});
    }
    launch.command = joined({launch.command, options, command});
    if (spec_.has_image()) launch.environment[kMountPointsVariable] = home / "image";
    return launch;
  }

 private:
  RuntimeSpec spec_;
};

}  // namespace

std::unique_ptr<Runtime> make_prefix(const RuntimeSpec& spec) { return std::make_unique<Prefix>(spec); }

}  // namespace tare::launcher
