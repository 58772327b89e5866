// The files that paths and folders stand for.
#include <arrow/util/uri.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "cli/tables/reader.hpp"

namespace logis::cli {
namespace {

namespace fs = std::filesystem;

/// Hive's folders, key=value, among a path's.
DataFile with_keys(const fs::path& file, const fs::path& folders) {
  DataFile found{file};
  for (const std::string folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    const std::string value = arrow::util::UriUnescape(folder.substr(equals + 1));
    found.keys.emplace_back(arrow::util::UriUnescape(folder.substr(0, equals)),
                            value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(value));
  }
  return found;
}

/// Some of such a table's files hold rows that have been deleted, or never committed.
void require_no_log(const fs::path& entry) {
  const std::string name = entry.filename();
  if (name != "_delta_log" && name != ".hoodie" && name != "_spark_metadata" && !name.ends_with(".metadata.json"))
    return;
  refuse(entry.string() +
         " is the log of a Delta, Hudi, Iceberg or Spark table, which says which files count, and is not read; export "
         "the table as Parquet");
}

void add_folder(const fs::path& path, std::vector<DataFile>& files) {
  std::vector<std::string> found;
  std::set<fs::path> seen{fs::canonical(path)};
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink), end; entry != end;
       ++entry) {
    require_no_log(entry->path());
    if (const std::string name = entry->path().filename();
        name.starts_with('.') || name.ends_with('~') ||
        (name.starts_with('_') && name.find('=') == std::string::npos)) {
      entry.disable_recursion_pending();  // writers leave their own marks under such names
      continue;
    }
    if (std::error_code absent; !entry->exists(absent)) refuse(entry->path().string() + " is a link to nothing");
    if (!seen.insert(fs::canonical(*entry)).second)
      refuse(entry->path().string() +
             " is reached twice, through a link, so its rows would count twice; remove the link");
    if (!entry->is_directory()) found.push_back(entry->path());
  }
  if (found.empty()) refuse(path.string() + ": the folder has no files");
  std::ranges::sort(found,
                    [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  const fs::path name = (path / "").parent_path().filename();
  for (const fs::path file : found)
    files.push_back(with_keys(file, name / file.lexically_relative(path).parent_path()));
}

}  // namespace

std::vector<DataFile> list_files(const std::vector<std::string>& paths) {
  std::vector<DataFile> files;
  for (const std::string& path : paths) {
    if (std::error_code absent; fs::is_directory(path, absent)) {
      add_folder(path, files);
    } else {
      files.push_back(with_keys(path, paths.size() > 1 ? fs::path(path).parent_path() : ""));
    }
  }
  return files;
}

}  // namespace logis::cli
