#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "launcher/runtime/image.hpp"
#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

class Charliecloud final : public Runtime {
 public:
  explicit Charliecloud(RuntimeSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::string container() const override { return "charliecloud"; }

  [[nodiscard]] std::string check() const override {
    return "Charliecloud " + last_lines(ask_version(spec_, {program_of(spec_), "--version"}), 1);
  }

  void prepare(const fs::path& image, const fs::path& home) const override {
    publish_text(home / "environment", unpack_image(spec_, image, home / "root"));
    if (spec_.gpus) output_of({{"ch-fromhost", "--nvidia", home / "root"}});
  }

  [[nodiscard]] bool copies_driver() const override { return spec_.gpus; }

  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    Command words{program_of(spec_), "--cd=/", "--env-no-expand",
                  "--set-env=" + (home / "environment").string(),
                  fmt::format("--bind={}", kEachScratchFolder)};
    for (const auto& mount : mounts) words.push_back("--bind=" + mount.text());
    return {{{"USER", user_name()}, {kMountPointsVariable, home / "root"}},
            joined({words, spec_.options, {home / "root", "--"}, command})};
  }

 private:
  RuntimeSpec spec_;
};

}  // namespace

std::unique_ptr<Runtime> make_charliecloud(const RuntimeSpec& spec) {
  return std::make_unique<Charliecloud>(spec);
}

}  // namespace tare::launcher
