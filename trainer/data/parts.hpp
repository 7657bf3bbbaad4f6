#pragma once

#include "trainer/data/dataset.hpp"
#include "trainer/data/shards.hpp"

// Where a set of photographs keeps them. A part is a shard, or one class's folder.
namespace tare::trainer {

using Paths = std::vector<std::filesystem::path>;

enum class Form : uint8_t { tfrecord, tar, folder };

// By its name: a TFRecord or tar file.
bool is_shard(const std::filesystem::path& path);
Form form_of(const std::filesystem::path& part);

// Empty where the split has none.
Paths parts_of(const std::filesystem::path& path, Split split);
// A copy that was cut short would otherwise pass for a smaller data set.
void check_complete(const Paths& shards);

// One part's samples. In a folder, a place is that of the file's name in `names`.
struct Index {
  std::vector<Place> places;
  std::string names;
};
// Each rank reads some of the parts, and all get all.
std::vector<Index> index_all(const Paths& parts, const Sharing& sharing);

}  // namespace tare::trainer
