#pragma once

#include "launcher/results/folder.hpp"

// How long each cell's runs will take.
namespace tare::launcher {

// The work of one rank, by the cells that run the trainer. Throws std::invalid_argument for a cell that the
// trainer refuses.
std::map<std::string, double> count_flops(const StudyFile& file, const std::filesystem::path& trainer);

// From the timings of `tare check` where there are such, else from the work.
void add_estimates(const StudyFile& file, const std::vector<Cell>& cells,
                   const std::filesystem::path& trainer, Manifest& manifest);

// Where `tare check` works, and the estimates that it leaves there.
std::filesystem::path check_folder(const std::filesystem::path& study_file);
// They hold for as long as the commands stay the same, and the inputs of the folder in which they were
// measured.
void write_timings(const StudyFile& file, const Estimates& estimates, const Folder& measured);

}  // namespace tare::launcher
