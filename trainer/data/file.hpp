#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tare::trainer {

// Read at any offset. Errors are std::invalid_argument, with the reason alone.
class File {
 public:
  explicit File(const std::filesystem::path& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] uint64_t size() const { return size_; }
  // Takes no memory for bytes that the file does not hold.
  [[nodiscard]] std::string read(uint64_t offset, uint64_t bytes) const;

 private:
  int descriptor_;
  uint64_t size_ = 0;
};

}  // namespace tare::trainer
