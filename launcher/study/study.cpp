#include "launcher/study/study.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/runlog/files.hpp"
#include "launcher/os/process.hpp"
#include "launcher/study/value.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestFile = size_t{128} << 10;
constexpr size_t kMostRuntimes = 64;

// Relative to the study file, so that a study means the same from any folder.
std::string path_from(const fs::path& folder, const Value& value) {
  const auto text = value.text();
  if (text.empty()) value.refuse("the path is empty");
  const auto path = fs::weakly_canonical(text.starts_with("~/") ? fs::path(variable("HOME")) / text.substr(2)
                                                                : folder / text);
  if (!fs::exists(path)) value.refuse(fmt::format("{} does not exist", path.string()));
  return path;
}

std::vector<std::string> factor(const Value& list, const std::function<std::string(const Value&)>& convert) {
  auto values = list.each(convert);
  if (values.empty()) list.refuse("the list is empty");
  std::set<std::string> seen;
  for (const auto& value : values) {
    if (!seen.insert(value).second) list.refuse(fmt::format("{} is in the list twice", value));
  }
  return values;
}

auto unavailable(std::string_view what) {
  return [what](const Value& value) { value.refuse(fmt::format("this version of tare cannot {}", what)); };
}

auto text_into(std::string& target) {
  return [&target](const Value& value) { target = value.text(); };
}

Factors read_workload(const Value& table, const std::map<std::string, std::string>& options,
                      const fs::path& folder) {
  Factors workload;
  Value::Readers readers{{"command", unavailable("measure other programs than tare-train")}};
  for (const auto& option : options) {
    auto key = option.first;
    std::ranges::replace(key, '-', '_');
    const auto convert = [key, type = option.second, &folder](const Value& value) {
      if (type == "integer") return std::to_string(value.integer());
      if (type == "number") return fmt::to_string(value.number());
      if (type == "flag") return fmt::to_string(value.flag());
      const bool is_path = key == "init" || (key == "data" && value.text() != "synthetic");
      return is_path ? path_from(folder, value) : value.text();
    };
    readers[key] = [&workload, key, convert](const Value& value) { workload[key] = factor(value, convert); };
  }
  table.read_table(readers);
  return workload;
}

void read_scale(const Value& table, Factors& scale) {
  constexpr int kLargest = 40'000;  // so that the number of ranks fits an int
  const auto no_gpus = unavailable("train on GPUs");
  Value::Readers readers{{"gpus", no_gpus}, {"gpus_per_node", [&](const Value& value) {
                                               if (value.integer() != 0) no_gpus(value);
                                             }}};
  for (auto& entry : scale) {
    readers[entry.first] = [&values = entry.second](const Value& list) {
      values = factor(list, [](const Value& value) { return std::to_string(value.integer(1, kLargest)); });
    };
  }
  table.read_table(readers);
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && text.size() <= 64 && std::isalpha(text[0]) != 0 &&
         std::ranges::all_of(text, [&](char letter) {
           return std::isalnum(letter) != 0 || punctuation.find(letter) != std::string_view::npos;
         });
}

std::map<std::string, std::string> read_environment(const Value& table) {
  std::map<std::string, std::string> environment;
  for (const auto& [name, value] : table.entries()) {
    if (!is_word(name, "_")) value.refuse("not the name of a variable");
    environment[name] = value.text();
  }
  return environment;
}

RuntimeSpec read_runtime(const std::string& name, const Value& table, const fs::path& folder) {
  if (!is_word(name, "_-."))
    table.refuse("a runtime's name is a letter, then up to 63 letters, digits, - _ or .");
  if (name == kNativeDefault || name == kWarmUp) table.refuse("tare uses this name itself");
  RuntimeSpec spec{.name = name, .kind = name};
  table.read_table({
      {"kind", text_into(spec.kind)},
      {"mode", text_into(spec.mode)},
      {"trainer", text_into(spec.trainer)},
      {"image",
       [&](const Value& value) {
         if (value.text().find("://") != std::string::npos) {
           unavailable("fetch images: pull it into a file, and name that")(value);
         }
         spec.image = path_from(folder, value);
       }},
      {"program",
       [&](const Value& value) {
         spec.program = value.text().find('/') == std::string::npos ? value.text() : path_from(folder, value);
       }},
      {"options", [&](const Value& value) { spec.options = value.each(&Value::text); }},
      {"env", [&](const Value& value) { spec.env = read_environment(value); }},
      {"differs",
       [&](const Value& list) {
         spec.differs =
             list.each([](const Value& value) { return value.choice({"hardware", "transport", "cpus"}); });
       }},
  });
  return spec;
}

void read_design(const Value& table, Study& study) {
  const auto no_stopping = unavailable("stop at a precision: give repeats");
  table.read_table({
      {"repeats", [&](const Value& value) { study.repeats = value.integer(1, kMostRuns); }},
      {"seed", [&](const Value& value) { study.seed = value.integer(0, std::numeric_limits<int>::max()); }},
      {"timeout", [&](const Value& value) { study.timeout = value.duration(); }},
      {"margin",
       [&](const Value& value) {
         study.margin = value.number();
         if (study.margin <= 0 || study.margin >= 100) value.refuse("a percentage above 0 and below 100");
       }},
      {"precision", no_stopping},
      {"max_repeats", no_stopping},
  });
}

std::string sbatch_option_in(const Value& value) {
  auto option = value.text();
  const auto name = option.substr(0, option.find('='));
  if (!name.starts_with("--") || !is_word(name.substr(2), "-"))
    value.refuse(R"(an option is written as "--mem=4G")");
  // sbatch also takes the start of a name.
  for (const std::string_view own :
       {"--array", "--cpus-per-task", "--dependency", "--exclusive", "--job-name", "--nodes",
        "--ntasks-per-node", "--output", "--partition", "--time", "--wrap"}) {
    if (own.starts_with(name))
      value.refuse(fmt::format("tare sets {} itself, from the study's other keys", own));
  }
  return option;
}

void read_site(const Value& table, Site& site) {
  table.read_table({
      {"scheduler", [&](const Value& value) { site.scheduler = value.choice({"slurm", "local"}); }},
      {"partition", text_into(site.partition)},
      {"account", text_into(site.account)},
      {"qos", text_into(site.qos)},
      {"constraint", text_into(site.constraint)},
      {"sbatch", [&](const Value& list) { site.sbatch = list.each(sbatch_option_in); }},
      {"mpi", text_into(site.mpi)},
      {"exclusive", [&](const Value& value) { site.exclusive = value.flag(); }},
      {"time", [&](const Value& value) { site.time = value.duration(); }},
      {"max_parallel", [&](const Value& value) { site.max_parallel = value.integer(1, 100'000); }},
  });
}

void check_size(const StudyFile& file) {
  const Study& study = file.study;
  double cells = 1;
  for (const auto* factors : {&study.workload, &study.scale}) {
    for (const auto& [key, values] : *factors) cells *= static_cast<double>(values.size());
  }
  const double runs = cells * study.repeats * static_cast<double>(study.runtimes.size());
  if (cells > kMostCells || runs > kMostRuns || study.runtimes.size() > kMostRuntimes) {
    file.refuse("", fmt::format("{:.0f} runs in {:.0f} cells under {} runtimes; the limits are {}, {} and {}",
                                runs, cells, study.runtimes.size(), kMostRuns, kMostCells, kMostRuntimes));
  }
}

toml::table parse(const fs::path& path, StudyFile& file) {
  if (!fs::is_regular_file(path)) file.refuse("", "no such study file");
  if (fs::file_size(path) > kLargestFile) {
    file.refuse("", fmt::format("larger than the limit of {} KiB", kLargestFile >> 10));
  }
  file.text = runlog::read_text(path);
  try {
    return toml::parse(file.text);
  } catch (const toml::parse_error& error) {
    throw std::invalid_argument(
        fmt::format("{}:{}: {}", path.string(), error.source().begin.line, error.description()));
  }
}

}  // namespace

void StudyFile::refuse(const std::string& key, std::string_view reason) const {
  auto known = key;
  while (!places.contains(known)) known.resize(known.find('.') == std::string::npos ? 0 : known.rfind('.'));
  throw std::invalid_argument(
      fmt::format("{}: {}{}{}", places.at(known), key, key.empty() ? "" : ": ", reason));
}

StudyFile read_study(const fs::path& path, const std::map<std::string, std::string>& workload_options) {
  StudyFile file{.study = {.name = path.stem()}, .places = {{"", path}}};
  Study& study = file.study;
  const auto folder = fs::absolute(path).parent_path();
  const auto root = parse(path, file);
  Value(root, "", file)
      .read_table({
          {"name", text_into(study.name)},
          {"workload",
           [&](const Value& table) { study.workload = read_workload(table, workload_options, folder); }},
          {"scale", [&](const Value& table) { read_scale(table, study.scale); }},
          {"design", [&](const Value& table) { read_design(table, study); }},
          {"site", [&](const Value& table) { read_site(table, study.site); }},
          {"runtime",
           [&](const Value& tables) {
             for (const auto& [name, table] : tables.entries()) {
               study.runtimes.push_back(read_runtime(name, table, folder));
             }
           }},
      });
  if (study.name.empty() || study.name.size() > 200) file.refuse("name", "a name has 1 to 200 bytes");
  if (study.runtimes.empty()) file.refuse("", "no runtime to measure: add a table such as [runtime.native]");
  check_size(file);
  return file;
}

}  // namespace tare::launcher
