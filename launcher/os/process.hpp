#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "launcher/os/descriptor.hpp"
#include "launcher/os/interruption.hpp"
#include "launcher/rank/node.hpp"

namespace tare::launcher {

using Command = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

inline Command joined(std::initializer_list<Command> parts) {
  Command words;
  for (const auto& part : parts) words.insert(words.end(), part.begin(), part.end());
  return words;
}

Environment current_environment();

// An absolute path, searched on PATH unless `name` has a slash.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Starts a child in a session of its own, so that it can be stopped with all that it starts.
pid_t spawn(const Command& command, const Environment& environment, const Descriptor& input,
            const Descriptor& output, const Descriptor& errors);

// The exit status, or 128 plus the signal. On a time-out, on an interruption or once `give_up` says so, stops
// the child and gives nothing.
std::optional<int> wait_for(pid_t child, Seconds timeout, const std::function<bool()>& give_up = {});

std::string host_name();

// Tells a process from a later one with its number. Empty once it has ended.
std::string process_identity(pid_t process);
bool is_alive(const std::string& identity);

struct Invocation {
  Command command;
  Environment environment = current_environment();
  std::string input;
  Seconds timeout = std::chrono::hours(1);
};

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

// Throws if the program cannot be started or does not end in time.
Outcome run(const Invocation& invocation);
// Also throws, with its messages, if it fails.
std::string output_of(const Invocation& invocation);

}  // namespace tare::launcher
