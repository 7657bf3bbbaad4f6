#include "analysis/runlog/quick_logs.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <unordered_map>
#include <utility>

#include "analysis/runlog/many_logs.hpp"
#include "analysis/runlog/plain_header.hpp"

namespace tare::runlog {
namespace {

// Parses each distinct provenance once.
class QuickReader {
 public:
  // False for a file that the library must read, or say what is wrong with.
  bool read(const std::filesystem::path& file, SharedReading& reading) try {
    auto attributes = read_plain_header(file);
    if (!attributes) return false;
    const auto& text = attributes->text("provenance");
    const auto known = provenances_.find(text);
    if (known != provenances_.end()) attributes->set("provenance", "{}");
    reading.summary = summary_in(*attributes);
    reading.provenance =
        known != provenances_.end()
            ? known->second
            : provenances_.emplace(text, std::exchange(reading.summary.provenance, {})).first->second;
    return true;
  } catch (const std::exception&) {
    return false;
  }

 private:
  std::unordered_map<std::string, SharedLabels> provenances_;
};

}  // namespace

std::vector<SharedReading> read_for_report(std::span<const std::filesystem::path> files) {
  constexpr size_t kAtATime = 50;
  std::vector<SharedReading> readings(files.size());
  std::vector<char> is_read(files.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    QuickReader reader;
    for (size_t first = 0; (first = next.fetch_add(kAtATime)) < files.size();) {
      for (size_t index = first; index < std::min(first + kAtATime, files.size()); ++index)
        is_read[index] = static_cast<char>(reader.read(files[index], readings[index]));
    }
  };
  // Where no thread can be started, as under a limit on processes, the work is done here.
  std::vector<std::future<void>> workers;
  for (size_t count = 1; count < workers_for(files.size()); ++count) workers.push_back(std::async(work));
  work();
  for (auto& worker : workers) worker.get();

  std::vector<std::filesystem::path> others;
  for (size_t index = 0; index < files.size(); ++index) {
    if (is_read[index] == 0) others.push_back(files[index]);
  }
  auto slow = read_summaries(others);
  for (size_t index = 0, other = 0; index < files.size(); ++index) {
    if (is_read[index] != 0) continue;
    auto& [summary, error] = slow[other++];
    auto provenance = std::exchange(summary.provenance, {});
    readings[index] = {std::move(summary), std::move(provenance), std::move(error)};
  }
  return readings;
}

}  // namespace tare::runlog
