#include <fmt/format.h>
#include <unistd.h>

#include "analysis/common/files.hpp"
#include "launcher/runtime/image.hpp"
#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// It runs a root folder, since Podman's own store of images is local to the node that pulled them.
class Podman final : public Runtime {
 public:
  explicit Podman(RuntimeSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::string container() const override { return "podman"; }

  [[nodiscard]] std::string check() const override {
    return last_lines(ask_version(spec_, {program_of(spec_), "--version"}), 1);
  }

  void prepare(const fs::path& image, const fs::path& home) const override {
    publish_text(home / "environment", unpack_image(spec_, image, home / "root"));
  }

  // runc and crun give a container all CPUs again.
  [[nodiscard]] bool needs_rank_inside() const override { return true; }

  // As the real user, and with the host's network, processes and shared memory, or MPI cannot find its peers.
  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    Command words{program_of(spec_),
                  "run",
                  "--rm",
                  "--env-host",
                  "--env-file=" + (home / "environment").string(),
                  "--network=host",
                  "--pid=host",
                  "--uts=host",
                  "--security-opt=label=disable",
                  "--log-driver=none",
                  "--volume=/dev/shm:/dev/shm",
                  fmt::format("--volume={0}:{0}", kEachScratchFolder)};
    if (geteuid() != 0) words.emplace_back("--userns=keep-id");
    if (spec_.gpus) words.emplace_back("--device=nvidia.com/gpu=all");
    for (const auto& mount : mounts) words.push_back("--volume=" + mount.pair());
    return {{{kMountPointsVariable, home / "root"}},
            joined({words, spec_.options, {"--rootfs", home / "root"}, command})};
  }

 private:
  RuntimeSpec spec_;
};

}  // namespace

std::unique_ptr<Runtime> make_podman(const RuntimeSpec& spec) { return std::make_unique<Podman>(spec); }

}  // namespace tare::launcher
