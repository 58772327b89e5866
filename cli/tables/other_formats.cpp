// Formats that people have, and that are neither read nor written. They are refused by name.
#include <fmt/core.h>

#include <algorithm>

#include "cli/tables/formats.hpp"

namespace logis::cli {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view name;
  std::array<std::string_view, 3> signatures;
  std::array<std::string_view, 4> extensions;
};

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"Excel (xlsx), OpenDocument or zip", {"PK\x03\x04"}, {".xlsx", ".xlsm", ".ods", ".zip"}},
    {"Excel (xls)", {"\xd0\xcf\x11\xe0"}, {".xls"}},
    {"Stata", {"<stata_dta>", "r\x02\x01", "s\x02\x01"}, {".dta"}},
    {"SPSS", {"$FL2", "$FL3"}, {".sav", ".zsav"}},
    {"SAS", {"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea"sv, "HEADER RECORD***"}, {".sas7bdat", ".xpt"}},
    {"R (RDS or RData)", {"X\n\0\0"sv, "RDX2\n", "RDX3\n"}, {".rds", ".rdata", ".rda"}},
    {"xz",
     {"\xfd"
      "7zXZ"},
     {".xz"}},
    {"bzip2", {"BZh91AY&SY"}, {".bz2"}},
    {"7-Zip", {"7z\xbc\xaf"}, {".7z"}},
    {"SQLite", {"SQLite format 3"}, {".sqlite", ".db"}},
    {"HDF5", {"\x89HDF"}, {".h5", ".hdf5"}},
    {"NumPy or pickle", {"\x93NUMPY", "\x80\x04\x95", "\x80\x05\x95"}, {".npy", ".npz", ".pkl", ".pickle"}},
    {"Avro or ORC", {"Obj\x01", "ORC\n"}, {".avro", ".orc"}},
    {"JSON", {"[{\"", "{\"", "[\n  {"}, {".json", ".jsonl", ".ndjson"}},
    {"logis model", {"\x89LOGIS"}, {".logis"}},
});

}  // namespace

void require_readable(std::string_view signature) {
  for (const OtherFormat& format : kOtherFormats) {
    if (std::ranges::any_of(format.signatures,
                            [&](std::string_view own) { return !own.empty() && signature.starts_with(own); }))
      refuse(fmt::format("the {} format is not read as a table; save or extract it as CSV or Parquet", format.name));
  }
}

void require_writable(const std::string& path, std::string_view extension) {
  for (const OtherFormat& format : kOtherFormats) {
    if (!extension.empty() && std::ranges::count(format.extensions, extension) > 0)
      refuse(fmt::format("{}: the {} format is not written; use .csv, .tsv, .parquet or .arrow", path, format.name));
  }
}

}  // namespace logis::cli
