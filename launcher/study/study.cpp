#include "launcher/study/study.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/runlog/failure.hpp"
#include "launcher/study/tables.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostRuntimes = 64;

void read_scale(const Value& table, Study& study) {
  constexpr int kLargest = 40'000;  // so that the number of ranks fits an int
  Value::Readers readers{
      {"gpus_per_node", [&](const Value& value) { study.gpus_per_node = value.integer(0, 64); }}};
  for (const std::string key : {"nodes", "ranks_per_node", "cpus_per_rank", "gpus"}) {
    readers[key] = [&study, key](const Value& list) {
      study.scale[key] =
          list.factor([](const Value& value) { return std::to_string(value.integer(1, kLargest)); });
    };
  }
  table.read_table(readers);
  const int each = study.gpus_per_node;
  if (each > 0 && !table.find("ranks_per_node")) study.scale["ranks_per_node"] = {std::to_string(each)};
  const auto gpus = table.find("gpus");
  if (!gpus) return;
  if (each == 0) gpus->refuse("also give `gpus_per_node`, the number of GPUs that a node has");
  for (const char* key : {"nodes", "ranks_per_node"}) {
    if (table.find(key))
      gpus->refuse(fmt::format("it stands in place of `{}`: a rank a GPU fills each node in turn", key));
    study.scale.erase(key);
  }
  for (const auto& count : study.scale["gpus"]) {
    if (std::stoi(count) > each && std::stoi(count) % each != 0)
      gpus->refuse(fmt::format("{} GPUs do not fill whole nodes of {}", count, each));
  }
}

void check_devices(StudyFile& file) {
  Study& study = file.study;
  for (auto& runtime : study.runtimes) runtime.gpus = study.gpus_per_node > 0;
  if (!study.trains()) return;
  if (study.gpus_per_node > 0) study.workload.try_emplace("device", std::vector<std::string>{"gpu"});
  const auto offers = [&](const char* key, const char* value) {
    return study.workload.contains(key) && std::ranges::count(study.workload.at(key), value) > 0;
  };
  if (!offers("device", "gpu") && study.scale.contains("gpus"))
    file.refuse("scale.gpus",
                "these runs use no GPU, and would pass for GPU scaling. Count `nodes` and `ranks_per_node`");
  if (!offers("device", "gpu")) return;
  if (study.gpus_per_node == 0)
    file.refuse("workload.device", "ask for GPUs too, with `gpus_per_node` under [scale]");
  if (study.scale.contains("gpus") || (offers("share_gpu", "true") && !offers("share_gpu", "false"))) return;
  for (const auto& ranks : study.scale.at("ranks_per_node")) {
    if (std::stoi(ranks) <= study.gpus_per_node) continue;
    file.refuse("scale.ranks_per_node",
                fmt::format("{} ranks on {} GPUs a node. To share a GPU, set `share_gpu = true` "
                            "under [workload]",
                            ranks, study.gpus_per_node));
  }
}

std::string image_in(const Value& value) {
  if (value.text().starts_with("docker://")) return value.text();
  if (value.text().find("://") != std::string::npos)
    value.refuse("tare fetches only from docker://. Pull this image into a file, and name that");
  return value.path();
}

RuntimeSpec read_runtime(const std::string& name, const Value& table) {
  if (!is_word(name, "_-."))
    table.refuse("a runtime's name is a letter, then up to 63 letters, digits, - _ or .");
  if (name == runlog::kNativeDefault || name == runlog::kWarmUp) table.refuse("tare uses this name itself");
  RuntimeSpec spec{.name = name, .kind = name};
  table.read_table({
      {"kind", text_into(spec.kind)},
      {"mode", text_into(spec.mode)},
      {"trainer", text_into(spec.trainer)},
      {"mount", text_into(spec.mount)},
      {"mpi", text_into(spec.mpi)},
      {"modules", [&](const Value& value) { spec.modules = value.each(&Value::text); }},
      {"image", [&](const Value& value) { spec.image = image_in(value); }},
      {"program",
       [&](const Value& value) {
         spec.program = value.text().find('/') == std::string::npos ? value.text() : value.path();
       }},
      {"options", [&](const Value& value) { spec.options = value.each(&Value::text); }},
      {"prefix", [&](const Value& value) { spec.prefix = value.each(&Value::label); }},
      {"command", [&](const Value& value) { spec.command = value.each(&Value::word); }},
      {"env", [&](const Value& value) { spec.env = value.variables(); }},
      {"differs",
       [&](const Value& list) {
         spec.differs = list.each([](const Value& value) {
           return value.choice({"hardware", "transport", "cpus", "commands", "files"});
         });
       }},
  });
  return spec;
}

void read_design(const Value& table, Study& study) {
  table.read_table({
      {"repeats", [&](const Value& value) { study.repeats = value.integer(1, kMostRuns); }},
      {"seed", [&](const Value& value) { study.seed = value.integer(0, std::numeric_limits<int>::max()); }},
      {"timeout", [&](const Value& value) { study.timeout = value.duration(); }},
      {"margin", [&](const Value& value) { study.margin = value.percentage(); }},
      {"precision", [&](const Value& value) { study.precision = value.percentage(); }},
      {"max_repeats", [&](const Value& value) { study.max_repeats = value.integer(1, kMostRuns); }},
      {"retries", [&](const Value& value) { study.retries = value.integer(0, 100); }},
      {"warm_up", [&](const Value& value) { study.warm_up = value.flag(); }},
      {"cells_per_allocation",
       [&](const Value& value) { study.cells_per_allocation = value.integer(1, kMostCells); }},
      {"node_hours",
       [&](const Value& value) {
         study.node_hours = value.number();
         if (study.node_hours <= 0) value.refuse("a budget is above 0");
       }},
  });
  constexpr int kSmallestFirstWave = 6;
  if (study.precision == 0) {
    if (const auto most = table.find("max_repeats")) most->refuse("this goes with `precision`");
  } else if (study.repeats < kSmallestFirstWave || study.repeats > study.max_repeats) {
    table.refuse(
        fmt::format("with `precision`, `repeats` is the first wave: from {} to `max_repeats`, which is {}",
                    kSmallestFirstWave, study.max_repeats));
  }
}

void check_size(const StudyFile& file) {
  const Study& study = file.study;
  double cells = 1;
  for (const auto* factors : {&study.workload, &study.scale}) {
    for (const auto& [key, values] : *factors) cells *= static_cast<double>(values.size());
  }
  const double runs = cells * study.most_blocks() * static_cast<double>(study.runtimes.size());
  if (cells > kMostCells || runs > kMostRuns || study.runtimes.size() > kMostRuntimes) {
    file.refuse("", fmt::format("{:.0f} runs in {:.0f} cells under {} runtimes; the limits are {}, {} and {}",
                                runs, cells, study.runtimes.size(), kMostRuns, kMostCells, kMostRuntimes));
  }
}

}  // namespace

bool RuntimeSpec::has_image() const {
  if (kind != "command") return kind != "native";
  return std::ranges::any_of(prefix,
                             [](const auto& word) { return word.find("{image}") != std::string::npos; });
}

const std::string& Study::baseline() const {
  return std::ranges::min_element(
             runtimes, {},
             [](const RuntimeSpec& spec) { return std::pair(spec.name != "native", spec.kind != "native"); })
      ->name;
}

void StudyFile::refuse(const std::string& key, std::string_view reason) const {
  auto known = key;
  while (!places.contains(known)) known.resize(known.find('.') == std::string::npos ? 0 : known.rfind('.'));
  throw std::invalid_argument(
      fmt::format("{}: {}{}{}", places.at(known), key, key.empty() ? "" : ": ", reason));
}

StudyFile read_study(const fs::path& path, const TrainerOptions& options) {
  const auto table = parse_toml(path);
  StudyFile file{.text = read_text(path), .places = {{"", path}}};
  Study& study = file.study;
  study.name = path.stem();
  const Value root(table, "", file);
  root.read_table({
      {"name", text_into(study.name)},
      {"workload", [&](const Value& keys) { read_workload(keys, options, study); }},
      {"scale", [&](const Value& keys) { read_scale(keys, study); }},
      {"design", [&](const Value& keys) { read_design(keys, study); }},
      {"site", [](const Value&) {}},
      {"runtime",
       [&](const Value& tables) {
         for (const auto& [name, keys] : tables.entries()) study.runtimes.push_back(read_runtime(name, keys));
       }},
  });
  read_site(root.find("site"), file);
  if (study.folder.empty()) study.folder = fs::canonical(fs::absolute(path).parent_path());
  if (study.name.empty() || study.name.size() > 200) file.refuse("name", "a name has 1 to 200 bytes");
  if (study.runtimes.empty()) file.refuse("", "no runtime to measure: add a table such as [runtime.native]");
  check_size(file);
  check_devices(file);
  check_commands(file);
  return file;
}

}  // namespace tare::launcher
