#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tare {

// Empty where it is not set.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A rank gets the host's whole environment. Where that points at an Open MPI which its image does not have,
// it would lead the image's own astray.
inline void forget_unseen_host_mpi() {
  std::error_code unreadable;
  for (const char* name : {"OPAL_PREFIX", "OPAL_DESTDIR", "PMIX_PREFIX", "PMIX_INSTALL_PREFIX",
                           "PMIX_DESTDIR", "PMIX_MCA_mca_base_component_path"}) {
    const auto value = variable(name);
    if (value.find(':') == std::string::npos && !std::filesystem::is_directory(value, unreadable))
      unsetenv(name);
  }
}

}  // namespace tare
