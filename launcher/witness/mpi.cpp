// The hooks through which the witness asks a program's own MPI for its size and version, and sees what
// carried its messages. They run once when MPI starts and once when it ends, so timed runs can have them too.

#include <cstdint>

#include <link.h>

#include "analysis/runlog/channels.hpp"
#include "launcher/witness/record.hpp"

namespace tare::witness {
namespace {

// Python loads MPI out of sight of the usual search, so each library is asked in turn. The loader's list is
// not held while one is opened.
void* find_library() {
  for (int wanted = 0;; ++wanted) {
    struct Search {
      int left;
      const char* name;
    } search{wanted, nullptr};
    const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* state) {
      static_cast<Search*>(state)->name = library->dlpi_name;
      return static_cast<Search*>(state)->left-- == 0 ? 1 : 0;
    };
    if (dl_iterate_phdr(visit, &search) == 0) return nullptr;
    void* library = search.name[0] != '\0' ? dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library != nullptr &&
        (dlsym(library, "PMPI_Comm_size") != nullptr || dlsym(library, "MPI_Comm_size") != nullptr))
      return library;
  }
}

void* in_library(const char* name) {
  static void* library = nullptr;
  if (library == nullptr) library = find_library();
  return library != nullptr ? dlsym(library, name) : nullptr;
}

// A program may hold its own copy of a library's variable, which is then the one in use.
void* find(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : in_library(name);
}

template <typename... Arguments>
int pass_on(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_NEXT, name);
  if (function == nullptr) function = in_library(name);
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

// MPI_COMM_WORLD is an address in Open MPI, and a constant in the standard ABI and in all that derive from
// MPICH. It is 0 for any other MPI, since a wrong handle would end the program.
uintptr_t world(const char* version) {
  constexpr uintptr_t kOfMpich = 0x44000000;
  constexpr uintptr_t kOfStandardAbi = 0x101;
  if (int major = -1, minor = -1; pass_on("PMPI_Abi_get_version", &major, &minor) == 0 && major > 0)
    return kOfStandardAbi;
  if (void* address = find("ompi_mpi_comm_world")) return reinterpret_cast<uintptr_t>(address);
  return std::strstr(version, "MPICH") != nullptr || find("MPIR_Dup_fn") != nullptr ? kOfMpich : 0;
}

bool is_running = false;

int started(int status) {
  if (status != 0 || is_running) return status;
  is_running = true;
  static std::array<char, 8192> version;  // MPI_MAX_LIBRARY_VERSION_STRING is no larger in any MPI
  int length = 0;
  pass_on("PMPI_Get_library_version", version.data(), &length);
  tell(Event::mpi_version, version.data());
  if (int size = 0;
      world(version.data()) != 0 && pass_on("PMPI_Comm_size", world(version.data()), &size) == 0)
    tell_number(Event::mpi_size, size);
  return status;
}

int end(const char* name) {
  if (is_running) {
    is_running = false;
    runlog::list_channels(tell_channel);
    runlog::list_open_mpi_layers(find, tell_channel);
    if (follows()) tell_mappings();
  }
  return pass_on(name);
}

// Ranks of a node copy large messages straight from each other's memory, where the kernel lets them.
ssize_t copied(ssize_t bytes) {
  static bool is_told = false;
  if (bytes > 0 && is_running && !is_told) {
    is_told = true;
    tell(Event::channel, "single-copy");
  }
  return bytes;
}

}  // namespace

bool mpi_is_running() { return is_running; }

// Fortran's bindings and profiling tools call the functions whose names start with P.
#define TARE_MPI_HOOKS(name, prefix)                                                                         \
  int name##_init(int* count, char*** words) TARE_HOOK(prefix##_Init);                                       \
  int name##_init(int* count, char*** words) { return started(pass_on(#prefix "_Init", count, words)); }     \
  int name##_init_thread(int* count, char*** words, int wanted, int* given) TARE_HOOK(prefix##_Init_thread); \
  int name##_init_thread(int* count, char*** words, int wanted, int* given) {                                \
    return started(pass_on(#prefix "_Init_thread", count, words, wanted, given));                            \
  }                                                                                                          \
  int name##_finalize() TARE_HOOK(prefix##_Finalize);                                                        \
  int name##_finalize() { return end(#prefix "_Finalize"); }

TARE_MPI_HOOKS(on_mpi, MPI)
TARE_MPI_HOOKS(on_pmpi, PMPI)

#define TARE_COPY_HOOK(name, symbol)                                                             \
  ssize_t name(pid_t peer, const void* own, size_t count, const void* other, size_t other_count, \
               size_t flags) TARE_HOOK(symbol);                                                  \
  ssize_t name(pid_t peer, const void* own, size_t count, const void* other, size_t other_count, \
               size_t flags) {                                                                   \
    return copied(next<name>(#symbol)(peer, own, count, other, other_count, flags));             \
  }

TARE_COPY_HOOK(on_reading_peer, process_vm_readv)
TARE_COPY_HOOK(on_writing_peer, process_vm_writev)

}  // namespace tare::witness
