#pragma once

#include <optional>

#include "analysis/runlog/hdf5_file.hpp"
#include "analysis/runlog/run_log.hpp"

// Reads a run log's attributes straight from its bytes. The HDF5 library takes ten times as long to open a
// file, and serves only one thread.
namespace tare::runlog {

// Gives nothing unless the file is whole, its checksums hold, and its attributes are laid out as tare writes
// them. Any other file is for the library to judge.
std::optional<Attributes> read_plain_header(const std::filesystem::path& path);

// The summary that a log's attributes hold, however they were read. Throws if they hold none.
Summary summary_in(const Attributes& root);

}  // namespace tare::runlog
