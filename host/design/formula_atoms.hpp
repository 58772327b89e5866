#pragma once

#include "host/design/formula.hpp"
#include "host/design/formula_scanner.hpp"

namespace logis::host {

// More columns from one function leave some with hardly any rows, which takes the sampler minutes.
inline constexpr size_t kMostMapColumns = 100;

/// Reads a column or a function of columns. One that names a reference level adds it to `references`.
Formula::Atom read_atom(FormulaScanner& scanner, std::map<std::string, std::string>& references);

/// Reads a column's name, perhaps within factor() or its like.
std::string read_category(FormulaScanner& scanner, std::map<std::string, std::string>& references);

}  // namespace logis::host
