#include "analysis/common/files.hpp"

#include <cerrno>
#include <fstream>
#include <memory>
#include <random>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

namespace tare {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

void for_each_chunk(const fs::path& path, const std::function<void(std::string_view)>& take) {
  std::ifstream stream(path, std::ios::binary);
  std::vector<char> chunk(size_t{1} << 16);
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0)
    take({chunk.data(), chunk.data() + stream.gcount()});
  if (!stream.eof()) fail("read", path);
}

bool reached_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  return descriptor >= 0 && fsync(descriptor) + close(descriptor) == 0;
}

}  // namespace

void publish(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const auto draft = path.parent_path() / fmt::format(".draft-{:08x}", std::random_device{}());
  try {
    write(draft);
    if (!reached_disk(draft) || std::rename(draft.c_str(), path.c_str()) != 0) fail("write", path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void publish_text(const fs::path& path, std::string_view text) {
  publish(path, [&](const fs::path& draft) {
    std::ofstream stream(draft, std::ios::binary);
    if (!(stream << text << std::flush)) fail("write", path);
  });
}

std::string read_text(const fs::path& path) {
  std::string text;
  if (fs::is_regular_file(path)) text.reserve(fs::file_size(path));
  for_each_chunk(path, [&](std::string_view chunk) { text += chunk; });
  return text;
}

std::string hash_text(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string hash_file(const fs::path& path) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(state.get());
  for_each_chunk(
      path, [&](std::string_view chunk) { XXH3_64bits_update(state.get(), chunk.data(), chunk.size()); });
  return fmt::format("{:016x}", XXH3_64bits_digest(state.get()));
}

}  // namespace tare
