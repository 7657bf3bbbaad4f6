#pragma once

#include "analysis/stats/arms.hpp"

// What a reader must know about the runs that one figure pools, and about those that it lacks.
namespace tare::analysis {

// Notes that these arms' runs come from several studies, ran on mixed hardware, or partly failed.
std::vector<std::string> pooling_notes(std::initializer_list<const Arm*> arms);

}  // namespace tare::analysis
