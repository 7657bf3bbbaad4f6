#include "trainer/kernel_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/common/files.hpp"

namespace tare::trainer {
namespace {

std::string text_of(const kernels::Choices& choices) { return nlohmann::json(choices).dump(2) + '\n'; }

}  // namespace

KernelFile::KernelFile(std::filesystem::path path)
    : path_(std::move(path)), is_new_(!path_.empty() && !std::filesystem::exists(path_)) {
  if (path_.empty() || is_new_) return;
  try {
    choices_ = nlohmann::json::parse(read_text(path_));
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is not a choice of kernels: {}", path_.string(), error.what()));
  }
}

void KernelFile::settle(const kernels::Choices& used) const {
  if (path_.empty() || choices_.contains("*")) return;
  if (is_new_) {
    // Another allocation may have measured meanwhile, and be replaying its own file by now.
    if (!std::filesystem::exists(path_)) publish_text(path_, text_of(used));
    return;
  }
  for (const auto& [shape, algorithm] : used) {
    if (choices_.contains(shape)) continue;
    throw std::invalid_argument(fmt::format(
        "{} was made for another model, batch or precision, or another GPU or cuDNN: it lacks '{}'",
        path_.string(), shape));
  }
}

std::string hash_choices(const kernels::Choices& choices) { return hash_text(text_of(choices)); }

}  // namespace tare::trainer
