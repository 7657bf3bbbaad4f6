#include "launcher/runtime/twin.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "launcher/os/folders.hpp"
#include "launcher/runtime/image.hpp"
#include "launcher/runtime/libraries.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIdentityFile = ".tare-twin";
constexpr std::string_view kLibraryLinks = "/opt/tare/lib";
constexpr std::string_view kLocales = "/usr/lib/locale";
// What scripts take for granted.
constexpr std::string_view kUsualTools =
    "awk basename bash cat cp cut date dd dirname echo env expr false find grep head hostname id ln ls mkdir "
    "mktemp mv "
    "nproc printenv printf readlink realpath rm sed seq sleep sort stat tail tee test touch tr true uname wc "
    "xargs yes";

// Files keep their host paths, since search paths and plugin folders are compiled in.
class Tree {
 public:
  explicit Tree(fs::path root) : root_(std::move(root)) {}

  [[nodiscard]] fs::path inside(const fs::path& host) const { return root_ / host.relative_path(); }

  // Copies a file, or makes a folder, with each link that leads to it. Returns its real path.
  fs::path add(const fs::path& host) {
    fs::path real = "/";
    for (const auto& name : host.relative_path()) {
      const auto next = real / name;
      if (fs::is_symlink(next)) {
        real = add(real / fs::read_symlink(next));
        link(next, real);
        continue;
      }
      real = fs::canonical(next);
      if (fs::is_directory(real)) {
        fs::create_directories(inside(real));
      } else {
        copy(real);
      }
    }
    return real;
  }

  // With all below it. Links stay as they are, and bring the files that they lead to.
  void add_folder(const fs::path& host) {
    for (const auto& entry : fs::recursive_directory_iterator(add(host))) {
      const auto& path = entry.path();
      if (entry.is_symlink() ? entry.is_regular_file() : entry.is_directory()) {
        add(path);
      } else if (entry.is_symlink()) {
        link(path, (path.parent_path() / fs::read_symlink(path)).lexically_normal());
      } else if (entry.is_regular_file()) {
        copy(path);
      }
    }
  }

  // Relative, so that it holds wherever the tree is mounted.
  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories(inside(name).parent_path());
    if (fs::exists(fs::symlink_status(inside(name)))) return;
    fs::create_symlink(target.lexically_relative(name.parent_path()), inside(name));
  }

 private:
  // Writable, for udocker's F modes.
  void copy(const fs::path& file) const {
    if (!fs::copy_file(file, inside(file), fs::copy_options::skip_existing)) return;
    fs::permissions(inside(file), fs::perms::owner_write, fs::perm_options::add);
    copy_time(file, inside(file));
  }

  fs::path root_;
};

// The programs that a script's first line names.
std::vector<fs::path> interpreters_of(const fs::path& file) {
  std::string line(256, '\0');
  std::ifstream(file).getline(line.data(), std::ssize(line));
  if (!line.starts_with("#!")) return {};
  std::vector<fs::path> programs;
  for (const auto& word : split(line.substr(2), std::string_view(" \t\r\0", 4))) {
    if (const auto program = find_program(word)) programs.push_back(*program);
  }
  return programs;
}

class Assembly {
 public:
  explicit Assembly(const fs::path& root)
      : tree_(root), system_(libraries_of("/bin/sh").at("libc.so.6").parent_path()) {}

  void add_own(const fs::path& file, const fs::path& folder) {
    fs::create_directories(tree_.inside(folder));
    fs::copy_file(file, tree_.inside(folder) / file.filename());
    add_libraries(file);
  }

  void add(const fs::path& path) {
    if (!added_.insert(path).second) return;
    if (fs::is_directory(path)) {
      add_folder(path);
      return;
    }
    const auto real = tree_.add(path);
    for (const auto& prefix : {path.parent_path().parent_path(), real.parent_path().parent_path()}) {
      if (fs::exists(prefix / "conda-meta") || fs::exists(prefix / "pyvenv.cfg")) add(prefix);
    }
    if (path.filename().string().starts_with("python")) add_python_paths(path);
    for (const auto& interpreter : interpreters_of(path)) add(interpreter);
    add_libraries(path);
  }

 private:
  void add_python_paths(const fs::path& python) {
    for (const auto& folder :
         split(run({{python, "-c", "import sys; print(*sys.path[1:], sep='\\n')"}}).output, "\n")) {
      if (fs::is_directory(folder)) add(folder);
    }
  }

  void add_folder(const fs::path& folder) {
    const auto real = fs::canonical(folder);
    if (std::ranges::any_of(folders_, [&](const fs::path& whole) { return is_below(real, whole); })) return;
    folders_.push_back(real);
    tree_.add_folder(folder);
    // A conda environment has all its libraries. Other modules load the system's.
    if (fs::exists(real / "conda-meta")) return;
    for (const auto& entry : fs::recursive_directory_iterator(real)) {
      if (entry.path().extension() == ".so" && entry.is_regular_file()) add_libraries(entry);
    }
  }

  void add_libraries(const fs::path& program) {
    auto libraries = libraries_of(program);
    const auto is_new = [&](std::string_view prefix) {
      return std::ranges::any_of(libraries, [&](const auto& entry) {
        return entry.first.starts_with(prefix) && !added_.contains(entry.second);
      });
    };
    if (!is_new("")) return;
    auto plugins = is_new("libmpi.so") ? mpi_files(program) : std::vector<fs::path>{};
    for (const auto& file : plugins) tree_.add(file);
    for (const auto& file : late_libraries(libraries)) {
      libraries.try_emplace(file.filename(), file);
      plugins.push_back(file);
    }
    libraries.merge(libraries_of(program, plugins));
    for (const auto& [name, path] : libraries) {
      if (is_driver_library(name) || !added_.insert(path).second) continue;
      // The host may find a library through LD_LIBRARY_PATH or its cache, which a container does not get.
      // The C library's folder is always searched.
      const auto real = tree_.add(path);
      tree_.link(tree_.add(system_) / name, real);
      tree_.link(fs::path(kLibraryLinks) / name, real);
    }
  }

  Tree tree_;
  fs::path system_;
  std::set<fs::path> added_;
  std::vector<fs::path> folders_;
};

std::string mounted(std::string_view path) { return fmt::format("{}{}", kTwinMount, path); }

}  // namespace

void assemble_twin(const TwinContents& contents, const fs::path& root) {
  Assembly assembly(root);
  for (const auto& program : contents.own_programs) assembly.add_own(program, kProgramsInImage);
  if (!contents.gpu_module.empty()) assembly.add_own(contents.gpu_module, kLibraryLinks);
  assembly.add("/bin/sh");
  for (const auto& path : contents.others) assembly.add(path);
  for (const auto& tool : split(contents.others.empty() ? "" : kUsualTools, " ")) {
    for (const auto& path : {"/usr/bin/" + tool, "/bin/" + tool}) {
      if (fs::exists(path)) assembly.add(path);
    }
  }
  // In the C locale, sorting and matching text are other work, and far quicker.
  if (!contents.others.empty() && fs::exists(kLocales)) assembly.add(kLocales);
  add_mount_points(root);
  publish_text(root / kIdentityFile, hash_tree(root));
}

std::string twin_identity(const fs::path& root) { return read_text(root / kIdentityFile); }

Command in_mounted_twin(std::string_view program) {
  return {fmt::format("{}/{}", mounted(kLibraryLinks), kLoaderName), "--library-path", mounted(kLibraryLinks),
          fmt::format("{}/{}", mounted(kProgramsInImage), program)};
}

Environment mounted_twin_environment() {
  Environment environment;
  for (const char* name : {"OPAL_DESTDIR", "PMIX_DESTDIR"}) environment[name] = mounted(variable(name));
  if (const char* name = "PMIX_MCA_mca_base_component_path"; !variable(name).empty())
    environment[name] = mounted(variable(name));
  return environment;
}

}  // namespace tare::launcher
