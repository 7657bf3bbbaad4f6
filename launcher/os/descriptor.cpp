#include "launcher/os/descriptor.hpp"

#include <algorithm>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tare::launcher {

Descriptor::Descriptor(int number, const std::string& name, std::string_view content) : number_(number) {
  if (number < 0 || (!content.empty() && pwrite(number, content.data(), content.size(), 0) < 0)) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + name);
  }
}

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666), path, {}) {}

Descriptor Descriptor::in_memory(std::string_view content) {
  return {memfd_create("tare", MFD_CLOEXEC), "a file in memory", content};
}

Descriptor::~Descriptor() { close(number_); }

size_t Descriptor::size() const {
  struct stat status{};
  fstat(number_, &status);
  return status.st_size;
}

std::string Descriptor::content() const {
  std::string text(size(), '\0');
  text.resize(std::max<ssize_t>(pread(number_, text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace tare::launcher
