// What the options ask of each column, from the names alone.
#pragma once

#include <set>
#include <unordered_map>

#include "host/model/formula.hpp"

namespace logis::host {

/// Finds columns by name in constant time.
class ColumnIndex {
 public:
  explicit ColumnIndex(std::vector<std::string> names);

  bool contains(const std::string& name) const { return index_.contains(name); }

  /// Throws like `find_column`, naming the flag if one is given.
  size_t operator()(const std::string& name, std::string_view flag = {}) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> index_;
};

struct Roles {
  Outcome outcome;  ///< Without its labels.
  Formula formula;  ///< Also when the options give none.
  std::set<std::string> categorical;
  std::vector<std::string> row_names;  ///< Left out.
};

Roles assign_roles(const TableOptions& options, const std::vector<std::string>& names);

}  // namespace logis::host
