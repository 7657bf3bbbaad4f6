#include "trainer/data/parts.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "trainer/data/workers.hpp"

namespace tare::trainer {
namespace {

namespace fs = std::filesystem;

// In order, and without the hidden ones.
template <typename Wanted>
Paths entries_of(const fs::path& folder, const Wanted& wanted) {
  Paths paths;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.') && wanted(entry)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_test_name(const fs::path& path) {
  const auto name = path.filename().string();
  return std::ranges::any_of(
      std::array{"val", "test", "-val", "_val", "-test", "_test"}, [&](std::string_view word) {
        return std::isalpha(word[0]) != 0 ? name.starts_with(word) : name.find(word) != std::string::npos;
      });
}

Paths classes_in(const fs::path& folder) {
  return entries_of(folder, [](const auto& entry) { return entry.is_directory(); });
}

// The split's own folder, where there are such; else the path itself.
fs::path folder_of(const fs::path& path, Split split) {
  if (!fs::is_directory(path / "train")) return path;
  if (split == Split::training) return path / "train";
  for (const char* name : {"val", "validation", "test"}) {
    if (fs::is_directory(path / name)) return path / name;
  }
  return path;
}

void append(const Index& index, std::string& text) {
  const std::array sizes{index.places.size(), index.names.size()};
  text.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  text.append(reinterpret_cast<const char*>(index.places.data()), sizes[0] * sizeof(Place)) += index.names;
}

Index take_index(std::string_view& text) {
  const auto take = [&](auto& items) {
    const auto bytes = std::as_writable_bytes(std::span(items));
    text.remove_prefix(text.copy(reinterpret_cast<char*>(bytes.data()), bytes.size()));
  };
  std::array<size_t, 2> sizes{};
  take(sizes);
  Index index{std::vector<Place>(sizes[0]), std::string(sizes[1], '\0')};
  take(index.places);
  take(index.names);
  return index;
}

Index index_of(const fs::path& part) try {
  if (form_of(part) != Form::folder)
    return {form_of(part) == Form::tar ? index_tar(part) : index_tfrecords(part)};
  Index index;
  for (const auto& file :
       entries_of(part, [](const auto& entry) { return has_image_extension(entry.path().native()); })) {
    const auto name = file.filename().string();
    index.places.push_back({index.names.size(), static_cast<uint32_t>(name.size()), Place::kNoLabel});
    index.names += name;
  }
  return index;
} catch (const std::exception& error) {
  throw std::invalid_argument(fmt::format("{}, {}", part.string(), error.what()));
}

}  // namespace

bool is_shard(const fs::path& path) {
  const auto name = path.filename().string();
  const auto of = name.rfind("-of-");
  const bool numbered =
      of != std::string::npos && name.find_first_not_of("0123456789", of + 4) == std::string::npos;
  return numbered || name.ends_with(".tar") || name.ends_with(".tfrecord") || name.ends_with(".tfrecords");
}

Paths parts_of(const fs::path& path, Split split) {
  if (!fs::is_directory(path)) return split == Split::training ? Paths{path} : Paths{};
  const auto folder = folder_of(path, split);
  const bool mixed = folder == path;
  auto shards =
      entries_of(folder, [&](const auto& entry) { return !entry.is_directory() && is_shard(entry.path()); });
  if (shards.empty()) return mixed && split == Split::test ? Paths{} : classes_in(folder);
  if (mixed)
    std::erase_if(shards, [&](const auto& shard) { return is_test_name(shard) != (split == Split::test); });
  return shards;
}

Form form_of(const fs::path& part) {
  return fs::is_directory(part) ? Form::folder : part.extension() == ".tar" ? Form::tar : Form::tfrecord;
}

void check_complete(const Paths& shards) {
  const auto name = shards[0].filename().string();
  const auto of = name.rfind("-of-");
  if (of == std::string::npos) return;
  if (const auto total = std::strtoull(name.c_str() + of + 4, nullptr, 10); total > shards.size()) {
    throw std::invalid_argument(fmt::format("it has only {} of {} shards", shards.size(), total));
  }
}

// On a shared file system this is all waiting, so it takes more threads than there are CPUs.
std::vector<Index> index_all(const Paths& parts, const Sharing& sharing) {
  constexpr size_t kThreads = 8;
  std::vector<Index> indexes(parts.size());
  share_out(parts.size(), kThreads, [&](size_t part) {
    if (std::cmp_equal(part % sharing.ranks, sharing.rank)) indexes[part] = index_of(parts[part]);
  });
  if (sharing.ranks == 1) return indexes;
  std::string own;
  for (size_t part = sharing.rank; part < parts.size(); part += sharing.ranks) append(indexes[part], own);
  for (size_t rank = 0; const auto& text : sharing.gather(own)) {
    std::string_view rest = text;
    for (size_t part = rank++; part < parts.size() && !rest.empty(); part += sharing.ranks)
      indexes[part] = take_index(rest);
  }
  return indexes;
}

}  // namespace tare::trainer
