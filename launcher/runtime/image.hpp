#pragma once

#include "launcher/study/study.hpp"

// Images that users bring, as far as no one runtime is concerned.
namespace tare::launcher {

// What the address of a docker:// image stands for now, as "sha256:...". Throws RuntimeError.
std::string resolve_digest(const std::string& address);
// Into an archive such as `docker save` writes.
void fetch_image(const std::string& address, const std::string& digest, const std::filesystem::path& archive);

bool is_sif(const std::filesystem::path& image);
bool is_saved_image(const std::filesystem::path& image);

// Makes a root folder of another, of a tar archive of one, or of a saved image. Returns the variables that
// the image sets, as lines of NAME=VALUE.
std::string unpack_image(const RuntimeSpec& spec, const std::filesystem::path& image,
                         const std::filesystem::path& root);

// What runtimes mount over.
void add_mount_points(const std::filesystem::path& root);

}  // namespace tare::launcher
