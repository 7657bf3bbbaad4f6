#pragma once

#include "launcher/study/value.hpp"

// The readers of a study file's larger tables.
namespace tare::launcher {

void read_workload(const Value& table, const TrainerOptions& options, Study& study);
// Once all tables are read, since a command may name the scale and a runtime may have a command.
void check_commands(const StudyFile& file);

// Its profile first, or else the one that TARE_PROFILE names, so that the study's own keys win.
void read_site(const std::optional<Value>& table, StudyFile& file);

}  // namespace tare::launcher
