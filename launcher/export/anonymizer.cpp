#include "launcher/export/anonymizer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pwd.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/runlog/many_logs.hpp"
#include "launcher/os/process.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 255;

std::optional<runlog::RunLog> sound_log(const fs::path& file) try {
  return runlog::read(file);
} catch (const std::runtime_error&) {
  return std::nullopt;
}

bool splits_a_word(std::string_view text, size_t place) {
  const auto is_alphanumeric = [&](size_t at) {
    return std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  return place > 0 && place < text.size() && is_alphanumeric(place - 1) && is_alphanumeric(place);
}

}  // namespace

Anonymizer::Anonymizer(const Folder& folder, const Study& study, std::vector<fs::path> records)
    : root_(folder.root()), others_(std::move(records)) {
  std::set<std::string> hosts{host_name()};
  const auto is_log = [](const fs::path& file) { return file.extension() == ".h5"; };
  std::ranges::copy_if(others_, std::back_inserter(logs_), is_log);
  std::erase_if(others_, is_log);
  for (auto log = logs_.begin(); auto& [summary, error] : runlog::read_summaries(logs_)) {
    std::ranges::move(analysis::split(summary.provenance["host"], ", "), std::inserter(hosts, hosts.end()));
    if (!error.empty()) damaged_.insert(*log);
    ++log;
  }
  for (int number = 0; const auto& host : hosts) {
    const auto& stand_in = stand_ins_[host] = fmt::format("host{}", ++number);
    stand_ins_.try_emplace(host.substr(0, host.find('.')), stand_in);
  }
  stand_ins_[study.site.account] = "account";
  for (const auto& option : study.site.sbatch) {
    const auto value = option.substr(option.find('=') + 1);
    if (option.starts_with("--acc")) stand_ins_[value] = "account";
    if (option.starts_with("--nodelist=") || option.starts_with("--exclude=")) stand_ins_[value] = "hosts";
  }
  struct stat status{};
  stat(folder.manifest().c_str(), &status);
  for (const uid_t user : {status.st_uid, getuid()}) {
    if (const passwd* entry = getpwuid(user)) stand_ins_[entry->pw_name] = "user";
  }
  // A site's paths often hold a group's or a project's name.
  stand_ins_[folder.root()] = "/results";
  if (const auto home = variable("HOME"); home.size() > 1) stand_ins_[home] = "/home/user";
  stand_ins_.erase("");
}

// The longest name at each place, as a whole word.
std::string Anonymizer::clean(std::string text) const {
  static const RE2 address(R"([\w.+-]+@[\w-]+(\.[\w-]+)+)");
  RE2::GlobalReplace(&text, address, "user@example.org");
  std::string result;
  for (size_t place = 0; place < text.size();) {
    auto longest = stand_ins_.end();
    const auto rest = std::string_view(text).substr(place, kLongestName);
    for (auto name = splits_a_word(text, place) ? stand_ins_.end()
                                                : stand_ins_.lower_bound(rest.substr(0, 1));
         name != stand_ins_.end() && name->first <= rest; ++name) {
      if (rest.starts_with(name->first) && !splits_a_word(text, place + name->first.size())) longest = name;
    }
    result += longest != stand_ins_.end() ? std::string_view(longest->second) : rest.substr(0, 1);
    place += longest != stand_ins_.end() ? longest->first.size() : 1;
  }
  return result;
}

void Anonymizer::copy_log(const fs::path& from, const fs::path& to) const {
  auto log = damaged_.contains(from) ? std::nullopt : sound_log(from);
  if (!log) {
    runlog::write_failure(fs::path(to).replace_extension(runlog::kFailureExtension),
                          {.reason = "its log is damaged", .kind = runlog::Failure::Kind::stopped});
    return;
  }
  const auto clean_values = [&](runlog::Labels& labels) {
    for (auto& [name, value] : labels) value = clean(value);
  };
  clean_values(log->summary.factors);
  clean_values(log->summary.provenance);
  std::ranges::for_each(log->ranks, clean_values);
  if (auto& design = log->summary.design) design->name = clean(design->name);
  runlog::write(to, *log);
}

void Anonymizer::copy_json(const fs::path& from, const fs::path& to) const {
  auto document = nlohmann::json::parse(read_text(from));
  const std::function<void(nlohmann::json&)> visit = [&](nlohmann::json& part) {
    if (part.is_string()) part = clean(part);
    if (!part.is_structured()) return;
    for (auto& child : part) visit(child);
  };
  // The only keys that are not tare's own.
  for (const char* name : {"programs", "program_hashes"}) {
    if (!document.contains(name)) continue;
    for (const auto by_path = std::exchange(document[name], nlohmann::json::object());
         const auto& [path, value] : by_path.items())
      document[name][clean(path)] = value;
  }
  visit(document);
  publish_text(to, document.dump(2) + '\n');
}

void Anonymizer::copy_other(const fs::path& from, const fs::path& to) const {
  const auto extension = from.extension();
  if (extension == ".json") {
    copy_json(from, to);
  } else if (extension == runlog::kFailureExtension) {
    // After a colon or in quotes, a reason may cite a program's output, or a host that no log names.
    const auto [reason, output, kind] = runlog::read_failure(from);
    runlog::write_failure(
        to, {clean(reason.substr(0, std::min(reason.find(": "), reason.find(" '")))), "", kind});
  } else if (extension != ".out") {
    publish_text(to, clean(read_text(from)));
  }
}

void Anonymizer::copy_to(const fs::path& root) const {
  const auto place_of = [&](const fs::path& file) { return root / file.lexically_relative(root_); };
  for (const auto& file : others_) copy_other(file, place_of(file));
  const auto copy = [&](const fs::path& log) {
    copy_log(log, place_of(log));
    return runlog::Summary{};
  };
  for (auto log = logs_.begin(); const auto& reading : runlog::read_apart(logs_, copy)) {
    if (!reading.error.empty())
      throw std::runtime_error(fmt::format("cannot export {}: {}", log->string(), reading.error));
    ++log;
  }
}

}  // namespace tare::launcher
