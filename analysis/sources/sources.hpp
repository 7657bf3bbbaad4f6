#pragma once

#include "analysis/sources/collector.hpp"

// Each kind of source. A reader throws std::invalid_argument where the user must decide something, and
// std::runtime_error for a file that is to be listed as excluded.
namespace tare::analysis {

struct SourceFile {
  std::filesystem::path path;
  Labels labels;  // from --path-pattern; they outrank the file's own
};

// What tare's own runs left.
struct RunFiles {
  std::vector<SourceFile> logs;
  std::vector<SourceFile> failures;    // each ARM.failed
  std::vector<SourceFile> unfinished;  // for a claim without an outcome, the log's path without its extension
  std::vector<std::filesystem::path> rosters;
};

// They are read together, since a block's attempts and a folder's roster span files.
void read_run_logs(const RunFiles& files, Collector& collector);

void read_table(const SourceFile& file, std::string_view text, Collector& collector);

bool is_hyperfine(std::string_view text);
void read_hyperfine(const SourceFile& file, std::string_view text, Collector& collector);

bool is_tf_console(std::string_view text);
void read_tf_console(const SourceFile& file, std::string_view text, Collector& collector);
// A metric.log, with the benchmark.log beside it.
void read_tf_metrics(const SourceFile& file, std::string_view text, Collector& collector);

}  // namespace tare::analysis
