#pragma once

#include <filesystem>
#include <functional>

#include <highfive/highfive.hpp>

// HDF5 files without locks, which many shared file systems lack.
namespace tare::runlog {

// Throws std::runtime_error, with the reason alone.
HighFive::File open_hdf5(const std::filesystem::path& path);

// The file appears whole or not at all.
void write_hdf5(const std::filesystem::path& path, const std::function<void(HighFive::File&)>& fill);

}  // namespace tare::runlog
