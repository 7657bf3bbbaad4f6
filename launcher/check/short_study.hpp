#pragma once

#include "analysis/report/table.hpp"
#include "launcher/results/progress.hpp"

// The study of `tare check`: one block of a handshake, of the GPU's self-test and of a shortened workload.
namespace tare::launcher {

// A command cannot be shortened. One that is still running after this long has passed.
inline constexpr int kLongestCheck = 300;

// On up to two nodes, at the study's highest density of ranks.
void shorten_for_check(StudyFile& file);

// For the whole study's cells, as far as the rehearsal tells.
Estimates estimates_from(const Folder& folder, const Progress& progress, const StudyFile& whole,
                         const StudyFile& shortened);

struct Findings {
  analysis::Table table;
  std::string remedies;                         // empty if all passed
  std::vector<RuntimeSpec> may_need_other_mpi;  // the arms whose ranks start, but whose program fails
};
Findings findings_of(const Folder& folder, const Study& study, const Progress& progress);

// The logs of a rehearsed cell, by arm.
std::map<std::string, runlog::Summary> summaries_of(const Folder& folder, const CellProgress& cell);

}  // namespace tare::launcher
