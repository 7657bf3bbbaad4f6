#include <algorithm>
#include <charconv>
#include <limits>
#include <memory>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include "trainer/data/shards.hpp"

namespace tare::trainer {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

std::string reason(const Archive& tar) {
  const char* text = archive_error_string(tar.get());
  return text != nullptr ? text : "a damaged tar file";
}

int32_t parse_label(const std::string& text) {
  int32_t label = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), label);
  if (error != std::errc() || label < 0 ||
      text.find_first_not_of(" \r\n", end - text.data()) != std::string::npos)
    throw std::invalid_argument("it is not the number of a class");
  return label;
}

// Members whose names agree up to the first dot are one sample, and lie together.
class Samples {
 public:
  explicit Samples(const std::filesystem::path& path) : file_(path) {}

  void add(std::string_view name, uint64_t offset, uint64_t bytes) {
    if (offset > file_.size() ||
        bytes > std::min<uint64_t>(file_.size() - offset, std::numeric_limits<uint32_t>::max()))
      throw std::invalid_argument(fmt::format("it claims {} bytes, more than follow", bytes));
    const size_t base = name.rfind('/') + 1;
    if (name.substr(base).starts_with('.')) return;
    if (const auto key = name.substr(0, name.find('.', base)); key != key_) {
      key_ = key;
      label_ = Place::kNoLabel;
      first_ = places.size();
    }
    if (name.ends_with(".cls")) label_ = parse_label(file_.read(offset, std::min<uint64_t>(bytes, 64)));
    if (has_image_extension(name)) places.push_back({offset, static_cast<uint32_t>(bytes), label_});
    if (name.ends_with(".cls"))
      std::for_each(places.begin() + first_, places.end(), [&](Place& place) { place.label = label_; });
  }

  std::vector<Place> places;

 private:
  File file_;
  std::string key_;
  int32_t label_ = Place::kNoLabel;
  size_t first_ = 0;
};

}  // namespace

bool has_image_extension(std::string_view name) {
  std::string extension(name.substr(std::min(name.rfind('.'), name.size())));
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

std::vector<Place> index_tar(const std::filesystem::path& path) {
  Samples samples(path);
  const Archive tar(archive_read_new(), archive_free);
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_filename(tar.get(), path.c_str(), 4096) != ARCHIVE_OK)
    throw std::invalid_argument(fmt::format("not an uncompressed tar file: {}", reason(tar)));
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(tar.get(), &entry);
    if (status == ARCHIVE_EOF) return std::move(samples.places);
    try {
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw std::invalid_argument(reason(tar));
      const char* name = archive_entry_pathname(entry);
      if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
      samples.add(name, archive_filter_bytes(tar.get(), 0), archive_entry_size(entry));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("member at offset {}: {}", archive_read_header_position(tar.get()), error.what()));
    }
  }
}

void write_tar(const std::filesystem::path& path, const std::vector<TarMember>& members) {
  const Archive tar(archive_write_new(), archive_free);
  const auto check = [&](bool succeeded) {
    if (!succeeded) throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), reason(tar)));
  };
  archive_write_set_format_ustar(tar.get());
  check(archive_write_open_filename(tar.get(), path.c_str()) == ARCHIVE_OK);
  for (const auto& [name, content] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    check(archive_write_header(tar.get(), entry.get()) == ARCHIVE_OK);
    check(archive_write_data(tar.get(), content.data(), content.size()) == std::ssize(content));
  }
  check(archive_write_close(tar.get()) == ARCHIVE_OK);
}

}  // namespace tare::trainer
