// tare-observe FOLDER
//
// Runs one rank of any program inside its container, and leaves its times, its peak memory, its status and
// the evidence of where it ran in FOLDER. It is linked dynamically, and to the C library alone: a static
// program would escape udocker's F modes, which work by preloading.

#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/common/environment.hpp"
#include "analysis/runlog/provenance.hpp"
#include "launcher/rank/exec.hpp"
#include "launcher/rank/node.hpp"
#include "launcher/rank/observation.hpp"

namespace tare::launcher {
namespace {

using Seconds = std::chrono::duration<double>;

std::vector<std::string> read_order(const std::filesystem::path& folder) {
  std::vector<std::string> words;
  std::ifstream file(order_file(folder));
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  if (words.size() < 3) throw std::runtime_error("cannot read the results folder: " + folder.string());
  return words;
}

pid_t start(std::vector<std::string> words, int output) {
  auto pointers = pointers_to(words);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child > 0) return child;
  if (output >= 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output, stream);
  }
  execvp(pointers[0], pointers.data());
  std::cerr << "tare-observe: cannot start " << words[0] << ": " << std::strerror(errno) << '\n';
  _exit(127);
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

int observe(const std::filesystem::path& folder) {
  if (variable(kRankVariable).empty())
    throw std::runtime_error("the runtime did not pass the environment on");
  const int rank = std::stoi(variable(kRankVariable));
  auto order = read_order(folder);
  for (auto& word : order) word = replaced(word, kStagedFolder, variable(kStagedVariable));
  if (chdir(order[0].c_str()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot enter " + order[0]);
  setenv("PWD", order[0].c_str(), 1);
  if (!order[1].empty()) setenv("PATH", order[1].c_str(), 1);
  setenv("TARE_STEPS_FILE", steps_file(folder, rank).c_str(), 1);
  forget_unseen_host_mpi();
  auto seen = runlog::observe_rank();
  seen.erase("transport");  // which only the program itself could tell

  const int output = open(output_file(folder, rank).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  seen["began_unix_s"] = fmt::to_string(Seconds(std::chrono::system_clock::now().time_since_epoch()).count());
  const auto began = std::chrono::steady_clock::now();
  const pid_t child = start({order.begin() + 2, order.end()}, output);
  int ending = 0;
  rusage usage{};
  while (wait4(child, &ending, 0, &usage) < 0) {
    if (errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot wait for the command");
  }
  seen[runlog::kWallTime] = fmt::to_string(Seconds(std::chrono::steady_clock::now() - began).count());
  const int status = exit_status(ending);
  seen["cpu_s"] = fmt::to_string(seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
  seen["peak_mb"] = fmt::to_string(static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  seen["exit_status"] = std::to_string(status);

  std::ofstream file(rank_file(folder, rank));
  for (const auto& [name, value] : seen) file << name << '=' << value << '\n';
  if (!file.flush())
    throw std::system_error(errno, std::generic_category(), "cannot write in the results folder");
  return status;
}

}  // namespace
}  // namespace tare::launcher

int main(int argc, char** argv) try {
  if (argc == 2) return tare::launcher::observe(argv[1]);
  std::cerr << "usage: tare-observe FOLDER\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "tare-observe: " << error.what() << '\n';
  sleep(1);  // for srun to fetch that, before it ends the step
  return 126;
}
