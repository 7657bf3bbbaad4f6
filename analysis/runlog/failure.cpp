#include "analysis/runlog/failure.hpp"

#include <algorithm>

#include "analysis/common/files.hpp"

namespace tare::runlog {

// Plain text: the reason on the first line, then the output.
void write_failure(const std::filesystem::path& path, const Failure& failure) {
  auto reason = failure.reason;
  std::ranges::replace(reason, '\n', ' ');
  publish_text(path, reason + '\n' + failure.output);
}

Failure read_failure(const std::filesystem::path& path) {
  const auto text = read_text(path);
  const auto end = text.find('\n');
  return {.reason = text.substr(0, end), .output = end == std::string::npos ? "" : text.substr(end + 1)};
}

}  // namespace tare::runlog
