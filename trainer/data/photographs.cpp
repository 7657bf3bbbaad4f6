#include "trainer/data/photographs.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

#include <fmt/format.h>

#include "trainer/data/codec.hpp"
#include "trainer/data/shards.hpp"

namespace tare::trainer {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

enum class Form : uint8_t { tfrecord, tar, folder };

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

// Shards or class folders. Empty where the split has none.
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

// A copy that was cut short would otherwise pass for a smaller data set.
void check_complete(const Paths& shards) {
  const auto name = shards[0].filename().string();
  const auto of = name.rfind("-of-");
  if (of == std::string::npos) return;
  if (const auto total = std::strtoull(name.c_str() + of + 4, nullptr, 10); total > shards.size()) {
    throw std::invalid_argument(fmt::format("it has only {} of {} shards", shards.size(), total));
  }
}

// One shard's or class folder's samples. In a folder, a place is that of the file's name in `names`.
struct Index {
  std::vector<Place> places;
  std::string names;

  void append_to(std::string& text) const {
    const std::array sizes{places.size(), names.size()};
    text.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
    text.append(reinterpret_cast<const char*>(places.data()), places.size() * sizeof(Place)) += names;
  }

  static Index take_from(std::string_view& text) {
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
};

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

// On a shared file system this is all waiting, so it takes more threads than there are CPUs.
std::vector<Index> index_all(const Paths& parts, const Sharing& sharing) {
  constexpr size_t kThreads = 8;
  std::vector<Index> indexes(parts.size());
  std::atomic<size_t> next = sharing.rank;
  const auto work = [&] {
    for (size_t part = 0; (part = next.fetch_add(sharing.ranks)) < parts.size();)
      indexes[part] = index_of(parts[part]);
  };
  std::vector<std::future<void>> workers(std::min(kThreads, parts.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  if (sharing.ranks == 1) return indexes;
  std::string own;
  for (size_t part = sharing.rank; part < parts.size(); part += sharing.ranks) indexes[part].append_to(own);
  for (size_t rank = 0; const auto& text : sharing.gather(own)) {
    std::string_view rest = text;
    for (size_t part = rank++; part < parts.size() && !rest.empty(); part += sharing.ranks)
      indexes[part] = Index::take_from(rest);
  }
  return indexes;
}

// A part's name is its class, by its place among the training split's.
int class_of(const fs::path& part, const Paths& training) {
  const auto found = std::ranges::find(training, part.stem(), &fs::path::stem);
  const auto exact = std::ranges::find(training, part.filename(), &fs::path::filename);
  if (found == training.end())
    throw std::invalid_argument("it has no label, and no training class has its name");
  return static_cast<int>((exact != training.end() ? exact : found) - training.begin());
}

// Holds only an index. Each read opens its file, as there may be more shards than a process can keep open.
class Photographs final : public Dataset {
 public:
  Photographs(Paths parts, const DataRequest& request)
      : parts_(std::move(parts)),
        form_(form_of(parts_[0])),
        indexes_(index_all(parts_, request.sharing)),
        side_(request.side),
        classes_(request.classes) {
    const auto training = request.split == Split::training ? parts_ : parts_of(request.path, Split::training);
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (form_of(parts_[part]) != form_) throw std::invalid_argument("it mixes TFRecord and tar shards");
      if (form_ != Form::tfrecord) label(part, training);
      ends_.push_back((part > 0 ? ends_.back() : 0) + indexes_[part].places.size());
    }
  }

  [[nodiscard]] bool is_empty() const { return ends_.back() == 0; }
  [[nodiscard]] kernels::Shape shape() const override { return checked_shape(ends_.back(), side_, side_, 3); }
  [[nodiscard]] bool decodes() const override { return true; }

  // By ImageNet's means and deviations, as torchvision's models expect.
  [[nodiscard]] kernels::PixelFormat format() const override {
    return {true,
            {1 / (255 * 0.229F), 1 / (255 * 0.224F), 1 / (255 * 0.225F)},
            {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F}};
  }

  int32_t read(size_t sample, std::optional<Random> augmentation, std::span<std::byte> pixels) override {
    const size_t part = std::ranges::upper_bound(ends_, sample) - ends_.begin();
    const Place place = indexes_[part].places[sample - (part > 0 ? ends_[part - 1] : 0)];
    try {
      const File file(path_of(part, place));
      const auto bytes =
          form_ == Form::folder ? file.read(0, file.size()) : file.read(place.offset, place.bytes);
      const auto example = form_ == Form::tfrecord ? parse_tfrecord(bytes) : Example{bytes, place.label};
      // ImageNet's TFRecords keep label 0 for a background class, which models of 1000 classes lack.
      const bool from_one = !example.synset.empty() && classes_ == 1000 && example.label > 0;
      const int32_t label = checked_label(example.label - (from_one ? 1 : 0), classes_);
      decode(example.image, augmentation, side_, span_of<uint8_t>(pixels));
      return label;
    } catch (const std::invalid_argument& error) {
      refuse(part, place, error.what());
    }
  }

 private:
  [[nodiscard]] fs::path path_of(size_t part, const Place& place) const {
    return form_ == Form::folder ? parts_[part] / indexes_[part].names.substr(place.offset, place.bytes)
                                 : parts_[part];
  }

  [[noreturn]] void refuse(size_t part, const Place& place, std::string_view reason) const {
    throw std::invalid_argument(
        fmt::format("{}{}: {}", path_of(part, place).string(),
                    form_ == Form::folder ? "" : fmt::format(", record at offset {}", place.offset), reason));
  }

  // ImageNet's own archive has a tar file a class, without labels.
  void label(size_t part, const Paths& training) {
    auto& places = indexes_[part].places;
    const auto stem = parts_[part].stem().string();
    const bool is_synset =
        stem.size() == 9 && stem[0] == 'n' && stem.find_first_not_of("0123456789", 1) == std::string::npos;
    std::optional<int> own_class;
    for (Place& place : places) {
      try {
        if (place.label == Place::kNoLabel && !own_class) {
          if (form_ == Form::tar && !is_synset)
            throw std::invalid_argument("the image has no .cls file beside it");
          own_class = class_of(parts_[part], training);
        }
        place.label =
            checked_label(place.label == Place::kNoLabel ? own_class.value_or(-1) : place.label, classes_);
      } catch (const std::invalid_argument& error) {
        refuse(part, place, error.what());
      }
    }
    places.shrink_to_fit();
  }

  Paths parts_;
  Form form_;
  std::vector<Index> indexes_;
  std::vector<size_t> ends_;
  int side_;
  int classes_;
};

}  // namespace

bool is_shard(const fs::path& path) {
  const auto name = path.filename().string();
  const auto of = name.rfind("-of-");
  const bool numbered =
      of != std::string::npos && name.find_first_not_of("0123456789", of + 4) == std::string::npos;
  return numbered || name.ends_with(".tar") || name.ends_with(".tfrecord") || name.ends_with(".tfrecords");
}

std::unique_ptr<Dataset> open_photographs(const DataRequest& request) {
  auto parts = parts_of(request.path, request.split);
  if (parts.empty()) return nullptr;
  if (fs::is_directory(request.path) && form_of(parts[0]) != Form::folder) check_complete(parts);
  auto photographs = std::make_unique<Photographs>(std::move(parts), request);
  if (photographs->is_empty() && !fs::is_directory(request.path))
    throw std::invalid_argument("it holds no images");
  return photographs->is_empty() ? nullptr : std::move(photographs);
}

}  // namespace tare::trainer
