#include "launcher/study/stored.hpp"

#include "launcher/study/key.hpp"

namespace tare::launcher {
namespace {

using nlohmann::json;

template <typename Owner>
void add_fixed(const std::string& table, const Owner& owner, std::map<std::string, json>& settings) {
  for (const auto& key : keys_of<Owner>()) {
    if (key.role == Role::fixed)
      settings[table + (key.name.empty() ? key.stored : key.name)] = key.store(owner);
  }
}

}  // namespace

void to_json(json& stored, const Study& study) {
  store_keys<Application>(stored, study);
  store_keys(stored, study);
}

void from_json(const json& stored, Study& study) {
  restore_keys<Application>(stored, study);
  restore_keys(stored, study);
}

std::map<std::string, json> fixed_keys(const Study& study) {
  std::map<std::string, json> settings;
  add_fixed("", study, settings);
  add_fixed("site.", study.site, settings);
  if (study.applications.empty()) add_fixed<Application>("workload.", study, settings);
  for (const auto& [name, application] : study.applications)
    add_fixed("application." + name + '.', application, settings);
  for (const auto& runtime : study.runtimes) {
    settings["runtime." + runtime.name] = "present";
    add_fixed("runtime." + runtime.name + '.', runtime, settings);
  }
  return settings;
}

}  // namespace tare::launcher
