#include "launcher/runtime/libraries.hpp"

#include <algorithm>

#include <dlfcn.h>
#include <sys/auxv.h>

#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

std::string own_loader() {
  Dl_info loader{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds pointers as integers
  dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader);
  return loader.dli_fname;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.is_regular_file() && entry.path().extension() != ".a") files.push_back(entry.path());
  }
  return files;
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
std::vector<fs::path> plugin_folders(const Libraries& libraries) {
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

}  // namespace

// As ldd does it, but once for all plugins. Through the loader, so that no program is ever started.
Libraries libraries_of(const fs::path& program, const std::vector<fs::path>& plugins) {
  Invocation trace{{own_loader(), fs::canonical(program)}};
  trace.environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  auto& preloaded = trace.environment["LD_PRELOAD"] = "";
  for (const auto& file : plugins) {
    if (file.extension() == ".so" || file.filename().string().find(".so.") != std::string::npos)
      preloaded += file.string() + ':';
  }
  Libraries libraries;
  for (const auto& line : split(run(trace).output, "\t\n")) {
    const auto entry = line.substr(0, line.rfind(" (0x"));
    const auto arrow = entry.find(" => /");
    if (fs::path(entry).filename().string().starts_with("ld-")) {
      libraries[kLoaderName] = own_loader();
    } else if (arrow != std::string::npos) {
      libraries[entry.substr(0, arrow)] = entry.substr(arrow + 4);
    }
  }
  return libraries;
}

std::vector<fs::path> mpi_files(const fs::path& program) {
  std::vector<fs::path> files;
  append_files(files, open_mpi_folders());
  append_files(files, plugin_folders(libraries_of(program, files)));
  return files;
}

std::vector<fs::path> late_libraries(const Libraries& libraries) {
  const std::map<std::string_view, std::vector<std::string_view>> beside{
      {"libc.so",
       {"libdl.so.", "libm.so.", "libpthread.so.", "librt.so.", "libutil.so.", "libresolv.so.",
        "libnss_files.so.", "libnss_dns.so.", "libgcc_s.so."}},
      {"libcudnn.so", {"libcudnn_"}},
      {"libcublas.so", {"libcublasLt.so.", "libnvrtc", "libnvJitLink.so."}},
      {"libnccl.so", {"libnccl-"}}};
  std::vector<fs::path> files;
  for (const auto& [name, path] : libraries) {
    const auto known = beside.find(std::string_view(name).substr(0, name.find(".so") + 3));
    if (known == beside.end()) continue;
    std::ranges::copy_if(files_in(path.parent_path()), std::back_inserter(files), [&](const fs::path& file) {
      return std::ranges::any_of(known->second,
                                 [&](auto prefix) { return file.filename().string().starts_with(prefix); });
    });
  }
  return files;
}

bool is_driver_library(std::string_view name) {
  return name.starts_with("libcuda.so") || name.starts_with("libnvidia-");
}

}  // namespace tare::launcher
