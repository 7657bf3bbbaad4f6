#include "launcher/runtime/twin.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "analysis/runlog/files.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIdentityFile = ".tare-twin";
constexpr std::string_view kLibraryLinks = "/opt/tare/lib";
constexpr std::string_view kLoaderLink = "ld.so";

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
      } else if (!fs::exists(inside(real))) {
        fs::copy_file(real, inside(real));
        fs::permissions(inside(real), fs::perms::owner_write,
                        fs::perm_options::add);  // for udocker's F modes
      }
    }
    return real;
  }

  // Relative, so that it holds wherever the tree is mounted.
  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories(inside(name).parent_path());
    if (fs::exists(fs::symlink_status(inside(name)))) return;
    fs::create_symlink(target.lexically_relative(name.parent_path()), inside(name));
  }

 private:
  fs::path root_;
};

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.is_regular_file() && entry.path().extension() != ".a") files.push_back(entry.path());
  }
  return files;
}

// The libraries that a program and its plugins load, by the names that they ask for.
std::map<std::string, fs::path> libraries_of(const fs::path& program, const std::vector<fs::path>& files) {
  std::string plugins;
  for (const auto& file : files) {
    if (file.extension() == ".so") plugins += file.string() + ':';
  }
  // As ldd does it, but once for all plugins.
  Invocation trace{{program}};
  trace.environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  trace.environment["LD_PRELOAD"] = plugins;
  std::map<std::string, fs::path> libraries;
  for (const auto& line : split(output_of(trace), "\t\n")) {
    const auto entry = line.substr(0, line.rfind(" (0x"));
    const auto arrow = entry.find(" => /");
    if (arrow != std::string::npos) {
      libraries[entry.substr(0, arrow)] = entry.substr(arrow + 4);
    } else if (fs::path(entry).filename().string().starts_with("ld-")) {
      libraries[std::string(kLoaderLink)] = entry;
    }
  }
  return libraries;
}

// Open MPI's plugins, messages and settings.
std::vector<fs::path> open_mpi_folders() {
  if (!find_program("ompi_info")) {
    throw std::invalid_argument("the twin image needs ompi_info on PATH, to find Open MPI's plugins");
  }
  std::vector<fs::path> folders;
  for (const auto& line : split(output_of({{"ompi_info", "--path", "all", "--parsable"}}), "\n")) {
    for (const std::string_view key : {"path:pkglibdir:", "path:pkgdatadir:", "path:sysconfdir:"}) {
      if (line.starts_with(key)) folders.emplace_back(line.substr(key.size()));
    }
  }
  std::erase(folders, "/etc");
  return folders;
}

// Where the libraries below MPI keep theirs, from the folder that they lie in.
std::vector<fs::path> plugin_folders(const std::map<std::string, fs::path>& libraries) {
  const std::map<std::string_view, std::vector<const char*>> known{
      {"libpmix.so", {"pmix", "../share/pmix"}},
      {"libhwloc.so", {"hwloc"}},
      {"libucs.so", {"ucx"}},
      {"libfabric.so", {"libfabric"}},
      {"libibverbs.so", {"libibverbs", "/etc/libibverbs.d"}}};
  std::vector<fs::path> folders;
  for (const auto& [name, path] : libraries) {
    for (const auto& [prefix, relatives] : known) {
      if (!name.starts_with(prefix)) continue;
      for (const char* relative : relatives) folders.push_back(fs::canonical(path).parent_path() / relative);
    }
  }
  return folders;
}

void append_files(std::vector<fs::path>& files, const std::vector<fs::path>& folders) {
  for (const auto& folder : folders) std::ranges::copy(files_in(folder), std::back_inserter(files));
}

// What runtimes mount over or look for.
void add_skeleton(Tree& tree) {
  for (const char* folder : {"/dev", "/proc", "/sys", "/tmp", "/var/tmp", "/etc", "/home", "/root"}) {
    fs::create_directories(tree.inside(folder));
  }
  for (const char* file : {"/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf", "/etc/localtime"}) {
    runlog::publish_text(tree.inside(file), "");
  }
  tree.add("/bin/sh");
  for (const auto& [name, path] : libraries_of("/bin/sh", {})) tree.add(path);
}

}  // namespace

void assemble_twin(const fs::path& trainer, const fs::path& root) {
  std::vector<fs::path> files;
  append_files(files, open_mpi_folders());
  append_files(files, plugin_folders(libraries_of(trainer, files)));
  const auto libraries = libraries_of(trainer, files);

  Tree tree(root);
  for (const auto& file : files) tree.add(file);
  // The host may find a library through LD_LIBRARY_PATH or its cache, which a container does not get.
  // The C library's folder is always searched.
  const auto searched = tree.add(libraries.at("libc.so.6").parent_path());
  for (const auto& [name, path] : libraries) {
    const auto real = tree.add(path);
    tree.link(searched / name, real);
    tree.link(fs::path(kLibraryLinks) / name, real);
  }
  add_skeleton(tree);
  fs::create_directories(tree.inside(kTwinTrainer).parent_path());
  fs::copy_file(trainer, tree.inside(kTwinTrainer));
  runlog::publish_text(root / kIdentityFile, hash_tree(root));
}

std::string twin_identity(const fs::path& root) { return runlog::read_text(root / kIdentityFile); }

Launch launch_mounted_twin() {
  const auto mounted = [](std::string_view path) { return fmt::format("{}{}", kTwinMount, path); };
  Launch launch{.command = {fmt::format("{}/{}", mounted(kLibraryLinks), kLoaderLink), "--library-path",
                            mounted(kLibraryLinks), mounted(kTwinTrainer)}};
  for (const char* name : {"OPAL_DESTDIR", "PMIX_DESTDIR"})
    launch.environment[name] = mounted(variable(name));
  if (const char* name = "PMIX_MCA_mca_base_component_path"; !variable(name).empty()) {
    launch.environment[name] = mounted(variable(name));
  }
  return launch;
}

std::string hash_tree(const fs::path& root) {
  if (!fs::is_directory(root)) return runlog::hash_file(root);
  std::set<std::string> entries;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_symlink() && !entry.is_regular_file()) continue;
    entries.insert(
        fmt::format("{} {}", entry.path().lexically_relative(root).string(),
                    entry.is_symlink() ? fs::read_symlink(entry).string() : runlog::hash_file(entry)));
  }
  return runlog::hash_text(fmt::to_string(fmt::join(entries, "\n")));
}

}  // namespace tare::launcher
