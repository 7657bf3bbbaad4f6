#pragma once

#include <functional>

#include <toml++/toml.h>

#include "launcher/study/study.hpp"

namespace tare::launcher {

// One value of a study file. Each conversion refuses another type, naming file, line and key.
class Value {
 public:
  Value(const toml::node& node, std::string key, StudyFile& file);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string choice(const std::vector<std::string>& choices) const;
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] int integer(int least, int most) const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] int duration() const;

  // A list's values or a single one, each converted to text.
  [[nodiscard]] std::vector<std::string> each(const std::function<std::string(const Value&)>& convert) const;

  // Gives each entry of a table to the reader that its key names, and refuses other keys.
  using Readers = std::map<std::string, std::function<void(const Value&)>>;
  void read_table(const Readers& readers) const;
  [[nodiscard]] std::vector<std::pair<std::string, Value>> entries() const;

  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  [[noreturn]] void refuse_type(std::string_view wanted) const;

  const toml::node* node_;
  std::string key_;
  StudyFile* file_;
};

}  // namespace tare::launcher
