#include "trainer/data/file.hpp"

#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tare::trainer {

// Without O_NONBLOCK, a pipe would wait for a writer.
File::File(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw std::invalid_argument(std::strerror(errno));
  struct stat status{};
  if (fstat(descriptor_, &status) == 0) size_ = status.st_size;
}

File::~File() { close(descriptor_); }

std::string File::read(uint64_t offset, uint64_t bytes) const {
  constexpr uint64_t kLargest = uint64_t{1} << 30;
  if (offset > size_ || bytes > size_ - offset) {
    throw std::invalid_argument(fmt::format("truncated: it needs {} bytes, but only {} follow", bytes,
                                            size_ - std::min(offset, size_)));
  }
  if (bytes > kLargest)
    throw std::invalid_argument(fmt::format("{} bytes are past the limit of 1 GiB", bytes));
  std::string content(bytes, '\0');
  for (size_t done = 0; done < bytes;) {
    const auto got = pread(descriptor_, &content[done], bytes - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0)
      throw std::invalid_argument(got == 0 ? "it shrank while it was read" : std::strerror(errno));
    done += got;
  }
  return content;
}

}  // namespace tare::trainer
