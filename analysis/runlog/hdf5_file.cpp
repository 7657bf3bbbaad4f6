#include "analysis/runlog/hdf5_file.hpp"

#include <cstring>
#include <stdexcept>

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/runlog/files.hpp"

namespace tare::runlog {
namespace {

struct NoLocks {
  static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
};

HighFive::FileAccessProps access_without_locks() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // errors arrive as exceptions; HDF5 need not print them
  HighFive::FileAccessProps properties;
  properties.add(NoLocks{});
  return properties;
}

}  // namespace

HighFive::File open_hdf5(const std::filesystem::path& path) {
  static const auto properties = access_without_locks();
  try {
    return HighFive::File(path.string(), HighFive::File::ReadOnly, properties);
  } catch (const HighFive::FileException&) {
    if (access(path.c_str(), R_OK) != 0) throw std::runtime_error(std::strerror(errno));
    throw std::runtime_error(H5Fis_accessible(path.c_str(), properties.getId()) > 0
                                 ? "a truncated or damaged HDF5 file"
                                 : "not an HDF5 file");
  }
}

void write_hdf5(const std::filesystem::path& path, const std::function<void(HighFive::File&)>& fill) {
  auto properties = access_without_locks();
  // From format 1.8 on, HDF5 checksums its metadata, attributes included.
  properties.add(HighFive::FileVersionBounds(H5F_LIBVER_V18, H5F_LIBVER_V18));
  publish(path, [&](const std::filesystem::path& draft) {
    try {
      HighFive::File file(draft.string(), HighFive::File::Truncate, properties);
      fill(file);
      file.flush();
    } catch (const HighFive::Exception& error) {
      throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), error.what()));
    }
  });
}

}  // namespace tare::runlog
