#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include "launcher/runtime/runtime.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 7> kModes{"P1", "P2", "F1", "F2", "F3", "F4", "S1"};
constexpr const char* kContainerName = "tare";

std::string user_name() {
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) throw std::runtime_error("udocker needs a user name, and this user has none");
  return user->pw_name;
}

// Each arm has a container of its own, in the results folder, since the mode is stored in the container
// and the F modes rewrite its files. The engines stay in the user's own udocker folder.
class Udocker final : public Runtime {
 public:
  explicit Udocker(RuntimeSpec spec) : spec_(std::move(spec)), user_(user_name()) {
    if (spec_.mode.empty()) spec_.mode = kModes[0];
    if (std::ranges::count(kModes, spec_.mode) == 0) {
      throw RuntimeError("mode",
                         fmt::format("'{}' is not one of {}{}", spec_.mode, fmt::join(kModes, ", "),
                                     spec_.mode.starts_with('R')
                                         ? ". In the R modes a rank appears as root, which PMIx refuses, "
                                           "and udocker reports failure for a run without a terminal"
                                         : ""));
    }
  }

  [[nodiscard]] std::string container() const override { return "udocker-" + spec_.mode; }

  [[nodiscard]] std::string check() const override {
    const auto words = split(ask_version(spec_, udocker({"--version"})), " \n");
    const auto label = std::ranges::find(words, "version:");
    const auto version = std::distance(label, words.end()) > 1 ? label[1] : "";
    // Earlier ones close the descriptor through which MPI may start.
    if (strverscmp(version.c_str(), "1.3.5") < 0) {
      throw RuntimeError("program", fmt::format("udocker '{}' is older than 1.3.5", version));
    }
    return "udocker " + version;
  }

  void prepare(const fs::path& image, const fs::path& home) const override {
    const auto scratch = home / "import";
    auto environment = current_environment();
    for (const auto& [name, folder] : {std::pair{"UDOCKER_CONTAINERS", home / "containers"},
                                       {"UDOCKER_REPOS", scratch / "repos"},
                                       {"UDOCKER_LAYERS", scratch / "layers"}}) {
      fs::create_directories(folder);
      environment[name] = folder;
    }
    auto archive = image;
    if (fs::is_directory(image)) pack(image, archive = scratch / "root.tar");
    const auto call = [&](const Command& arguments) { return output_of({udocker(arguments), environment}); };
    const auto name = fmt::format("--name={}", kContainerName);
    const auto members = split(output_of({{"tar", "--list", "--force-local", "--file", archive}}), "\n");
    if (std::ranges::count(members, "manifest.json") + std::ranges::count(members, "./manifest.json") >
        0) {  // as `docker save` writes it
      call({"create", name, last_lines(call({"load", "--input=" + archive.string()}), 1)});
    } else {
      call({"import", "--tocontainer", name, archive});
    }
    call({"setup", "--execmode=" + spec_.mode, kContainerName});
    fs::remove_all(scratch);
  }

  // As the real user and with the whole environment, or MPI cannot find its peers.
  [[nodiscard]] Launch wrap(const fs::path& home, const std::vector<Mount>& mounts,
                            const Command& command) const override {
    auto words = udocker({"--quiet", "run", "--hostenv", "--hostauth", "--user=" + user_, "--workdir=/",
                          fmt::format("--volume{}", kScratchPlaceholder)});
    for (const auto& mount : mounts) words.push_back("--volume=" + mount.text());
    words.insert(words.end(), spec_.options.begin(), spec_.options.end());
    words.emplace_back(kContainerName);
    words.insert(words.end(), command.begin(), command.end());
    const auto containers = home / "containers";
    return {
        {{"UDOCKER_CONTAINERS", containers}, {kMountPointsVariable, containers / kContainerName / "ROOT"}},
        words};
  }

  void pack(const fs::path& root, const fs::path& file) const override {
    output_of({{"tar", "--create", "--force-local", "--file", file, "--directory", root, "."}});
  }

 private:
  [[nodiscard]] Command udocker(Command arguments) const {
    if (geteuid() == 0) arguments.insert(arguments.begin(), "--allow-root");
    arguments.insert(arguments.begin(), program_of(spec_));
    return arguments;
  }

  RuntimeSpec spec_;
  std::string user_;
};

}  // namespace

std::unique_ptr<Runtime> make_udocker(const RuntimeSpec& spec) { return std::make_unique<Udocker>(spec); }

}  // namespace tare::launcher
