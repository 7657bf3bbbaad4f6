#include "launcher/os/process.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t signal_arrived = 0;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::optional<int> poll_child(pid_t child, Seconds timeout, bool interruptible) {
  const auto start = Clock::now();
  while (true) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) == child) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    const Seconds waited = Clock::now() - start;
    if (waited > timeout || (interruptible && interrupted())) return std::nullopt;
    // Seldom enough not to disturb a run that is being timed on this node.
    std::this_thread::sleep_for(std::clamp<Seconds>(waited / 50, 1ms, 250ms));
  }
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<fs::path> find_program(const std::string& name) {
  for (const auto& folder : split(name.find('/') == std::string::npos ? variable("PATH") : ".", ":")) {
    auto path = fs::absolute(fs::path(folder) / name).lexically_normal();
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

fs::path sibling_program(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that was ignored, as under nohup, stays so.
    if (std::signal(signal, [](int) { signal_arrived = 1; }) == SIG_IGN)
      std::ignore = std::signal(signal, SIG_IGN);
  }
}

bool interrupted() { return signal_arrived != 0; }

void pause_for(Seconds duration) {
  const auto end = Clock::now() + duration;
  while (!interrupted() && Clock::now() < end) std::this_thread::sleep_for(50ms);
}

Descriptor::Descriptor(int number, const std::string& name, std::string_view content) : number_(number) {
  if (number < 0 || (!content.empty() && pwrite(number, content.data(), content.size(), 0) < 0)) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + name);
  }
}

Descriptor::Descriptor(const fs::path& path, int flags)
    : Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666), path, {}) {}

Descriptor Descriptor::in_memory(std::string_view content) {
  return {memfd_create("tare", MFD_CLOEXEC), "a file in memory", content};
}

Descriptor::~Descriptor() { close(number_); }

std::string Descriptor::content() const {
  std::string text(lseek(number_, 0, SEEK_END), '\0');
  text.resize(std::max<ssize_t>(pread(number_, text.data(), text.size(), 0), 0));
  return text;
}

pid_t spawn(const Command& command, const Environment& environment, const Descriptor& input,
            const Descriptor& output, const Descriptor& errors) {
  Command words = command;
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) entries.push_back(fmt::format("{}={}", name, value));
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, errors.number(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.at(0).c_str(), &streams, &attributes,
                                 pointers_to(words).data(), pointers_to(entries).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + words[0]);
  return child;
}

std::optional<int> wait_for(pid_t child, Seconds timeout) {
  if (const auto status = poll_child(child, timeout, /*interruptible=*/true)) return status;
  // srun and mpirun get time to end their ranks.
  for (const int signal : {SIGTERM, SIGKILL}) {
    kill(-child, signal);
    if (poll_child(child, 10s, /*interruptible=*/false)) break;
  }
  return std::nullopt;
}

std::string process_identity(pid_t process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  // The fields after the program's name, which may hold spaces.
  const auto fields = split(line.substr(line.rfind(')') + 1), " ");
  constexpr size_t kStartTime = 19;
  return fields.size() > kStartTime && fields[0] != "Z" ? fmt::format("{}.{}", process, fields[kStartTime])
                                                        : "";
}

Outcome run(const Invocation& invocation) {
  const auto output = Descriptor::in_memory();
  const auto errors = Descriptor::in_memory();
  const auto status = wait_for(spawn(invocation.command, invocation.environment,
                                     Descriptor::in_memory(invocation.input), output, errors),
                               invocation.timeout);
  if (!status) {
    throw std::runtime_error(interrupted() ? "interrupted"
                                           : fmt::format("{} gave no answer in {:.0f} s",
                                                         invocation.command[0], invocation.timeout.count()));
  }
  return {*status, output.content(), errors.content()};
}

std::string output_of(const Invocation& invocation) {
  auto [status, output, errors] = run(invocation);
  if (status != 0) {
    throw std::runtime_error(fmt::format("{} failed with status {}:\n{}", invocation.command[0], status,
                                         last_lines(output + errors, 15)));
  }
  return std::move(output);
}

}  // namespace tare::launcher
