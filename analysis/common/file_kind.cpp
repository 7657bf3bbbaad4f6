#include "analysis/common/file_kind.hpp"

#include <array>
#include <fstream>

namespace tare {
namespace {

constexpr size_t kBytesLookedAt = 4096;

struct Signature {
  std::string_view start;
  const char* name;
  const char* remedy = "";
};

constexpr const char* kUnpack = "Unpack it first";
constexpr const char* kSaveAsCsv = "Save its table as \"CSV UTF-8\"";
constexpr auto kSignatures = std::to_array<Signature>(
    {{"\x1f\x8b", "a gzip file", kUnpack},
     {"\xfd\x37zXZ", "an xz file", kUnpack},
     {"\x28\xb5\x2f\xfd", "a Zstandard file", kUnpack},
     {"BZh9", "a bzip2 file", kUnpack},
     {"PK\x03\x04", "a zip archive or a spreadsheet", kSaveAsCsv},
     {"\xd0\xcf\x11\xe0", "an old Office file", kSaveAsCsv},
     {"SQLite format 3", "an SQLite database", kSaveAsCsv},
     {"PAR1", "a Parquet file", kSaveAsCsv},
     {"\xff\xfe", "UTF-16 text", "Save it as UTF-8"},
     {"\xfe\xff", "UTF-16 text", "Save it as UTF-8"},
     {"%PDF-", "a PDF document"},
     {"\x89PNG", "a PNG picture"},
     {"\177ELF", "a program"},
     {"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`"}});

}  // namespace

FileKind kind_of_content(std::string_view content) {
  content = content.substr(0, kBytesLookedAt);
  if (content.starts_with("\x89HDF\r\n")) return {.name = "an HDF5 file", .is_hdf5 = true};
  for (const auto& [start, name, remedy] : kSignatures) {
    if (content.starts_with(start)) return {name, remedy};
  }
  if (content.find('\0') != std::string_view::npos) return {"binary data"};
  const size_t first = content.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {.name = "empty", .is_text = true};
  return {.name = content[first] == '{'   ? "JSON"
                  : content[first] == '<' ? "XML or HTML"
                                          : "text",
          .is_text = true};
}

FileKind kind_of_file(const std::filesystem::path& path) {
  std::string start(kBytesLookedAt, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), kBytesLookedAt).gcount());
  return kind_of_content(start);
}

}  // namespace tare
