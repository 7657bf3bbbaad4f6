#pragma once

#include <memory>

#include "launcher/os/process.hpp"
#include "launcher/study/study.hpp"

namespace tare::launcher {

// tare-rank repeats a word that ends in this once for each temporary folder of its rank.
inline constexpr std::string_view kScratchPlaceholder = "={scratch}";
// In the root folder that this variable names, tare-rank makes the mount point of each --volume.
inline constexpr const char* kMountPointsVariable = "TARE_MOUNT_POINTS_IN";

struct Mount {
  std::string host;
  std::string inside;

  [[nodiscard]] std::string text() const { return host == inside ? host : host + ':' + inside; }
};

// What one rank runs.
struct Launch {
  Environment environment;
  Command command;
};

// A study's key that a runtime cannot work with.
struct RuntimeError : std::invalid_argument {
  RuntimeError(std::string bad_key, const std::string& reason)
      : std::invalid_argument(reason), key(std::move(bad_key)) {}
  std::string key;
};

// A container runtime. `home` is a folder of its own, for what it makes of an image.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // What the trainer reports from inside.
  [[nodiscard]] virtual std::string container() const = 0;
  // Throws RuntimeError unless it is installed here. Returns its version.
  [[nodiscard]] virtual std::string check() const = 0;

  // `image` is a file or a root folder.
  virtual void prepare(const std::filesystem::path& image, const std::filesystem::path& home) const = 0;
  [[nodiscard]] virtual Launch wrap(const std::filesystem::path& home, const std::vector<Mount>& mounts,
                                    const Command& command) const = 0;

  // Packs a root folder into the runtime's usual kind of file.
  virtual void pack(const std::filesystem::path& root, const std::filesystem::path& file) const = 0;
};

// Null for the kind "native". Throws RuntimeError.
std::unique_ptr<Runtime> make_runtime(const RuntimeSpec& spec);
std::unique_ptr<Runtime> make_apptainer(const RuntimeSpec& spec);
std::unique_ptr<Runtime> make_udocker(const RuntimeSpec& spec);

// For the runtimes: the program to call, and its answer to a command that asks for its version.
std::string program_of(const RuntimeSpec& spec);
std::string ask_version(const RuntimeSpec& spec, const Command& command);

}  // namespace tare::launcher
