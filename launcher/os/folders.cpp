#include "launcher/os/folders.hpp"

#include <cstdlib>
#include <set>

#include <fmt/ranges.h>

#include "analysis/common/files.hpp"

namespace tare::launcher {

namespace fs = std::filesystem;

constexpr auto kWhole = fs::copy_options::recursive | fs::copy_options::copy_symlinks;

void copy_time(const fs::path& from, const fs::path& to) {
  fs::last_write_time(to, fs::last_write_time(from));
}

void copy_tree(const fs::path& from, const fs::path& to) {
  const auto source = fs::canonical(from);
  fs::copy(source, to, kWhole);
  if (!fs::is_directory(source)) return;
  for (const auto& entry : fs::recursive_directory_iterator(source)) {
    if (!entry.is_symlink() && entry.is_regular_file())
      copy_time(entry, to / entry.path().lexically_relative(source));
  }
}

void link_tree(const fs::path& from, const fs::path& to) {
  std::error_code no_links;
  fs::copy(fs::canonical(from), to, kWhole | fs::copy_options::create_hard_links, no_links);
  if (!no_links) return;
  fs::remove_all(to);
  copy_tree(from, to);
}

void remove_tree(const fs::path& root) {
  std::error_code error;
  fs::remove_all(root, error);
  if (!error) return;
  for (fs::recursive_directory_iterator entry(root, error); entry != end(entry); entry.increment(error)) {
    if (!entry->is_symlink() && entry->is_directory())
      fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add, error);
  }
  fs::remove_all(root, error);
}

std::string hash_tree(const fs::path& root) {
  if (!fs::is_directory(root)) return hash_file(root);
  std::set<std::string> entries;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_symlink() && !entry.is_regular_file()) continue;
    entries.insert(fmt::format("{} {}", entry.path().lexically_relative(root).string(),
                               entry.is_symlink() ? fs::read_symlink(entry).string() : hash_file(entry)));
  }
  return hash_text(fmt::to_string(fmt::join(entries, "\n")));
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = fs::canonical(parent) / ".tare-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot write in " + parent.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tare::launcher
