#pragma once

#include "trainer/data/dataset.hpp"

// Where a set of photographs keeps them. A part is a shard, or one class's folder.
namespace tare::trainer {

using Paths = std::vector<std::filesystem::path>;

enum class Form : uint8_t { tfrecord, tar, folder };

// By its name: a TFRecord or tar file.
bool is_shard(const std::filesystem::path& path);
Form form_of(const std::filesystem::path& part);

// What a folder holds, in order, and without the hidden entries.
struct Listing {
  explicit Listing(const std::filesystem::path& folder);

  Paths folders;
  Paths files;
};

// Empty where the split has none. Refuses a folder with data that would be left out or put in the wrong
// split.
Paths parts_of(const std::filesystem::path& path, Split split);

}  // namespace tare::trainer
