#include "host/design/formula_atoms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/design/feature_maps.hpp"

namespace logis::host {
namespace {

constexpr size_t kUsualDegree = 3;
constexpr size_t kHighestSplineDegree = 5;
constexpr std::array kCategoryFunctions{"factor", "as.factor", "relevel", "C"};

Formula::Atom begin_atom(FormulaScanner& scanner, std::string_view function, BasisKind kind) {
  FormulaScanner::Written first = scanner.expression();
  return {kind, fmt::format("{}({}", function, first.label), {std::move(first.expression)}};
}

bool is_at_size(FormulaScanner& scanner) {
  return std::ranges::any_of(std::array{"degree", "df", "centres", "centers"},
                             [&](const char* keyword) { return scanner.take_keyword(keyword); }) ||
         scanner.is_at_whole_number();
}

Formula::Atom read_map(FormulaScanner& scanner, std::string_view function, BasisKind kind) {
  Formula::Atom atom = begin_atom(scanner, function, kind);
  while (true) {
    if (!scanner.take(",")) scanner.fail("a comma, and then the size, as in poly(x, 3)");
    if (is_at_size(scanner) || kind == BasisKind::spline) break;
    FormulaScanner::Written next = scanner.expression();
    atom.label += ", " + next.label;
    atom.arguments.push_back(std::move(next.expression));
  }
  atom.size = scanner.whole_number(std::min(largest_map_size(kind), kMostMapColumns));
  atom.label += fmt::format(", {})", atom.size);
  if (const double width = map_width({kind, "", std::vector<Input>(atom.arguments.size()), atom.size});
      atom.size > kUsualDegree && width > kMostMapColumns)
    refuse("{} has {:.0f} columns, and over degree {} the limit is {}; lower the degree", quote(atom.label), width,
           kUsualDegree, kMostMapColumns);
  if (kind == BasisKind::poly && scanner.take(",")) scanner.fail("no other argument; for raw powers write x + I(x^2)");
  return atom;
}

std::vector<double> read_ascending(FormulaScanner& scanner) {
  std::vector<double> values = scanner.numbers();
  std::ranges::sort(values);
  if (std::ranges::adjacent_find(values) != values.end() || values.size() > kMostMapColumns)
    scanner.fail(fmt::format("the end of at most {} numbers that all differ", kMostMapColumns));
  return values;
}

/// See feature_maps.hpp for its parameters.
Formula::Atom read_b_spline(FormulaScanner& scanner, std::string_view function, BasisKind kind) {
  Formula::Atom atom = begin_atom(scanner, function, kind);
  size_t degree = kUsualDegree;
  std::vector<double> knots;
  std::vector<double> boundary{NAN, NAN};
  while (scanner.take(",")) {
    if (scanner.take_keyword("knots")) {
      atom.label += fmt::format(", knots = c({})", fmt::join(knots = read_ascending(scanner), ", "));
    } else if (scanner.take_keyword("Boundary.knots")) {
      atom.label += fmt::format(", Boundary.knots = c({})", fmt::join(boundary = read_ascending(scanner), ", "));
      if (boundary.size() != 2) scanner.fail("the end of two boundary knots");
    } else if (kind == BasisKind::bs && scanner.take_keyword("degree")) {
      atom.label += fmt::format(", degree = {}", degree = scanner.whole_number(kHighestSplineDegree));
    } else if (scanner.take_keyword("df") || scanner.is_at_whole_number()) {
      atom.label += fmt::format(", {}", atom.size = scanner.whole_number(kMostMapColumns));
    } else {
      scanner.fail(kind == BasisKind::bs ? "df, degree, knots or Boundary.knots" : "df, knots or Boundary.knots");
    }
  }
  atom.label += ")";
  const size_t without_knots = kind == BasisKind::bs ? degree : 1;
  if (atom.size > 0 && atom.size < without_knots)
    refuse("{} needs a df of at least its degree, {}", quote(atom.label), degree);
  if (knots.empty() && atom.size > 0) knots.assign(atom.size - without_knots, NAN);
  atom.size = knots.size() + without_knots;
  atom.parameters = {boundary[0]};
  atom.parameters.insert(atom.parameters.end(), knots.begin(), knots.end());
  atom.parameters.push_back(boundary[1]);
  return atom;
}

Formula::Atom read_cut(FormulaScanner& scanner) {
  Formula::Atom atom = begin_atom(scanner, "cut", BasisKind::cut);
  if (!scanner.take(",")) scanner.fail("a comma, and then the breaks or their number, as in cut(x, c(0, 18, 65, Inf))");
  scanner.take_keyword("breaks");
  std::vector<double> breaks = scanner.is_at_whole_number()
                                   ? std::vector<double>(scanner.whole_number(kMostMapColumns) + 1, NAN)
                                   : read_ascending(scanner);
  if (breaks.size() < 3) scanner.fail("the end of breaks that make two intervals or more");
  atom.size = breaks.size() - 1;
  atom.key = fmt::format("{}", fmt::join(breaks, " "));
  CutRule rule;
  while (scanner.take(",")) {
    const bool is_side = scanner.take_keyword("right");
    const std::optional<bool> truth =
        is_side || scanner.take_keyword("include.lowest") ? scanner.take_truth() : std::nullopt;
    if (!truth) scanner.fail("right = or include.lowest =, and then TRUE or FALSE; the intervals name themselves");
    (is_side ? rule.closes_right : rule.closes_both_ends) = *truth;
  }
  atom.label += ")";
  atom.parameters = std::move(breaks);
  atom.parameters.insert(atom.parameters.end(), {rule.closes_right ? 1.0 : 0.0, rule.closes_both_ends ? 1.0 : 0.0});
  return atom;
}

std::string read_level(FormulaScanner& scanner) {
  const std::optional<std::string> quoted = scanner.take_string();
  return quoted ? *quoted : fmt::format("{}", scanner.number());
}

// NOLINTBEGIN(misc-no-recursion): the scanner bounds the depth
std::optional<std::string> take_category(FormulaScanner& scanner, std::map<std::string, std::string>& references) {
  const auto* const function =
      std::ranges::find_if(kCategoryFunctions, [&](const char* name) { return scanner.take_call(name); });
  if (function == kCategoryFunctions.end()) return {};
  const std::string column = read_category(scanner, references);
  if (scanner.take(",")) {
    const bool is_patsys = scanner.take_call("Treatment");
    if (!is_patsys && std::string_view(*function) != "relevel")
      scanner.fail("no other argument; to choose the reference level, write relevel(g, ref = \"a\")");
    scanner.take_keyword(is_patsys ? "reference" : "ref");
    if (!is_patsys && scanner.is_at_whole_number())
      scanner.fail("the level in quotes, since to R a number is a level's place");
    const std::string level = read_level(scanner);
    if (references.try_emplace(column, level).first->second != level)
      refuse("{} gives {} two reference levels", option("formula"), quote(column));
    if (is_patsys) scanner.close();
  }
  if (!scanner.rest().starts_with(')'))
    scanner.fail("')', since only a column can be made a category; cut() and I(x > 3) make others");
  scanner.close();
  return column;
}

}  // namespace

std::string read_category(FormulaScanner& scanner, std::map<std::string, std::string>& references) {
  const std::optional<std::string> wrapped = take_category(scanner, references);
  return wrapped ? *wrapped : scanner.name();
}
// NOLINTEND(misc-no-recursion)

Formula::Atom read_atom(FormulaScanner& scanner, std::map<std::string, std::string>& references) {
  if (const std::optional<std::string> column = take_category(scanner, references))
    return Formula::Atom::of_column(*column, BasisKind::levels);
  using enum BasisKind;
  for (const auto& [function, kind] :
       {std::pair{"poly", poly}, {"spline", spline}, {"rbf", rbf}, {"ns", ns}, {"bs", bs}, {"cut", cut}}) {
    if (!scanner.take_call(function)) continue;
    Formula::Atom atom = kind == cut                ? read_cut(scanner)
                         : kind == ns || kind == bs ? read_b_spline(scanner, function, kind)
                                                    : read_map(scanner, function, kind);
    scanner.close();
    return atom;
  }
  FormulaScanner::Written written = scanner.operand();
  return {plain, std::move(written.label), {std::move(written.expression)}};
}

}  // namespace logis::host
