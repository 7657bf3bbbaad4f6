#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "launcher/os/installation.hpp"
#include "launcher/os/process.hpp"
#include "launcher/script/templates.hpp"
#include "launcher/study/tables.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

std::string sbatch_option_in(const Value& value) {
  auto option = value.text();
  const auto name = option.substr(0, option.find('='));
  if (!name.starts_with("--") || !is_word(name.substr(2), "-"))
    value.refuse(R"(an option is written as "--mem=4G")");
  if (name == "--clusters") value.refuse("tare watches the cluster that it runs on: log in to that one");
  // sbatch also takes the start of a name.
  for (const std::string_view own : {"--array", "--cpus-per-task", "--dependency", "--exclusive",
                                     "--job-name", "--nodes", "--ntasks-per-node", "--gpus-per-node",
                                     "--gpus-per-task", "--output", "--partition", "--time", "--wrap"}) {
    if (own.starts_with(name))
      value.refuse(fmt::format("tare sets {} itself, from the study's other keys", own));
  }
  return option;
}

void read_templates(const Value& value, Site& site) {
  for (const auto& [name, text] :
       {std::pair{"job.sbatch", &site.job_template}, {"report.html", &site.report_template}}) {
    const auto file = fs::path(value.path()) / name;
    if (!fs::exists(file)) continue;
    *text = read_text(file);
    std::erase(*text, '\r');
    try {
      check_template(*text);
    } catch (const std::invalid_argument& error) {
      value.refuse(fmt::format("{}:{}", file.string(), error.what()));
    }
  }
  if (site.job_template.empty() && site.report_template.empty())
    value.refuse("this folder holds neither job.sbatch nor report.html");
}

std::string scratch_in(const Value& value) {
  if (!value.text().starts_with('/') && !value.text().starts_with('$'))
    value.refuse(
        R"(an absolute path on the compute nodes, which may start with a variable, as "$TMPDIR" does)");
  return value.text();
}

// A study's lists and variables add to its profile's.
void read_keys(const Value& table, Site& site) {
  const auto add_to = [](std::vector<std::string>& list,
                         const std::function<std::string(const Value&)>& convert) {
    return [&list, convert](const Value& values) {
      std::ranges::move(values.each(convert), std::back_inserter(list));
    };
  };
  table.read_table({
      {"profile", [](const Value&) {}},
      {"scheduler", [&](const Value& value) { site.scheduler = value.choice({"slurm", "local"}); }},
      {"partition", text_into(site.partition)},
      {"account", text_into(site.account)},
      {"qos", text_into(site.qos)},
      {"constraint", text_into(site.constraint)},
      {"gpu_type", text_into(site.gpu_type)},
      {"sbatch", add_to(site.sbatch, sbatch_option_in)},
      {"modules", add_to(site.modules, &Value::text)},
      {"binds", add_to(site.binds, &Value::path)},
      {"mpi", text_into(site.mpi)},
      {"interface", text_into(site.interface)},
      {"transport", text_into(site.transport)},
      {"scratch", [&](const Value& value) { site.scratch = scratch_in(value); }},
      {"templates", [&](const Value& value) { read_templates(value, site); }},
      {"env",
       [&](const Value& value) {
         for (const auto& [name, text] : value.variables()) site.env[name] = text;
       }},
      {"exclusive", [&](const Value& value) { site.exclusive = value.flag(); }},
      {"bind_cpus", [&](const Value& value) { site.bind_cpus = value.flag(); }},
      {"time", [&](const Value& value) { site.time = value.duration(); }},
      {"max_parallel", [&](const Value& value) { site.max_parallel = value.integer(1, 100'000); }},
      {"max_submit", [&](const Value& value) { site.max_submit = value.integer(1, 10'000'000); }},
  });
}

bool is_path(const std::string& profile) {
  return profile.find('/') != std::string::npos || profile.ends_with(".toml");
}

fs::path profile_named(const std::string& name, const StudyFile& file) {
  const std::array folders{fs::path(variable("HOME")) / ".config/tare/sites", shared_files() / "sites"};
  for (const auto& folder : folders) {
    if (auto path = folder / (name + ".toml"); fs::exists(path)) return path;
  }
  file.refuse("site.profile",
              fmt::format("there is no {}.toml in {} or {}", name, folders[0].string(), folders[1].string()));
}

}  // namespace

void read_site(const std::optional<Value>& table, StudyFile& file) {
  const auto key = table ? table->find("profile") : std::nullopt;
  if (const auto name = key ? key->text() : variable("TARE_PROFILE"); !name.empty()) {
    const fs::path given = key && is_path(name) ? key->path() : name;
    const auto profile = parse_toml(is_path(name) ? given : profile_named(name, file));
    if (profile.contains("site")) {
      Value(profile, "", file).read_table({{"site", [&](const Value& keys) {
                                              read_keys(keys, file.study.site);
                                            }}});
    } else {
      read_keys(Value(profile, "site", file), file.study.site);
    }
  }
  if (table) read_keys(*table, file.study.site);
}

}  // namespace tare::launcher
