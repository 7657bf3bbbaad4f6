#include "trainer/data/photographs.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "trainer/data/codec.hpp"
#include "trainer/data/parts.hpp"

namespace tare::trainer {
namespace {

namespace fs = std::filesystem;

// A part's name is its class, by its place among the training split's.
class Classes {
 public:
  explicit Classes(const Paths& training) {
    for (int number = 0; const auto& part : training) {
      by_name_.try_emplace(part.filename(), number);
      by_stem_.try_emplace(part.stem(), number++);
    }
  }

  [[nodiscard]] int of(const fs::path& part) const {
    if (const auto exact = by_name_.find(part.filename()); exact != by_name_.end()) return exact->second;
    if (const auto found = by_stem_.find(part.stem()); found != by_stem_.end()) return found->second;
    throw std::invalid_argument("it has no label, and no training class has its name");
  }

 private:
  std::map<std::string, int> by_name_;
  std::map<std::string, int> by_stem_;
};

// Holds only an index. Each read opens its file, as there may be more shards than a process can keep open.
class Photographs final : public Dataset {
 public:
  Photographs(Paths parts, const DataRequest& request)
      : parts_(std::move(parts)),
        form_(form_of(parts_[0])),
        indexes_(index_all(parts_, request.sharing)),
        side_(request.side),
        classes_(request.classes) {
    const Classes training(request.split == Split::training ? parts_
                                                            : parts_of(request.path, Split::training));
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
  void label(size_t part, const Classes& training) {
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
          own_class = training.of(parts_[part]);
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
