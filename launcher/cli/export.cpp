#include <iostream>

#include "launcher/cli/commands.hpp"
#include "launcher/export/artifact.hpp"

namespace tare::launcher {

int export_command(const ExportOptions& options) {
  namespace fs = std::filesystem;
  const Folder folder(options.results);
  const auto archive =
      options.output.empty() ? fs::path(folder.root().filename().string() + ".tar.gz") : options.output;
  if (!archive.string().ends_with(".tar.gz") || !fs::is_directory(fs::absolute(archive).parent_path()))
    throw std::invalid_argument("-o takes a file that ends in .tar.gz, in an existing folder");
  if (fs::exists(archive)) throw std::invalid_argument(archive.string() + " exists already");
  constexpr uintmax_t kMegabyte = 1'000'000;
  for (const auto& line :
       export_study(folder, archive, {options.anonymize, options.max_inputs_mb * kMegabyte}))
    std::cerr << line << '\n';
  std::cout << archive.string() << '\n';
  return 0;
}

}  // namespace tare::launcher
