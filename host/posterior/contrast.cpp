// Arithmetic on a model's coefficients, draw by draw.
#include <deque>

#include "host/base/messages.hpp"
#include "host/design/formula_scanner.hpp"
#include "host/posterior/coefficients.hpp"
#include "logis/predictor.hpp"

namespace logis {
namespace {

constexpr size_t kLongestContrast = 100'000;

/// The coefficients, the hyperparameters, and then the reference levels, which are zero.
std::vector<std::string> quantity_names(const ModelState& state) {
  std::vector<std::string> names;
  for (const auto* list : {&state.summary.coefficients, &state.summary.hyperparameters}) {
    for (const Coefficient& each : *list) names.push_back(each.name);
  }
  for (const auto& [column, level] : state.summary.record.reference_levels)
    names.push_back(fmt::format("{}[{}]", column, level));
  return names;
}

bool is_word_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || c == '[' || (c & 0x80) != 0;
}

/// A name can hold any character, so the longest that fits at each place becomes its number in back-quotes.
std::string with_numbered_names(std::string_view text, const std::vector<std::string>& names) {
  std::string numbered;
  while (!text.empty()) {
    size_t longest = 0;
    size_t which = 0;
    const size_t quotes = text[0] == '`' ? 1 : 0;
    for (size_t k = 0; k < names.size(); ++k) {
      const size_t length = names[k].size() + 2 * quotes;
      if (length <= longest || length > text.size() || !text.substr(quotes).starts_with(names[k])) continue;
      if (quotes > 0 ? text[length - 1] == '`' : length == text.size() || !is_word_letter(text[length]))
        std::tie(longest, which) = std::pair(length, k);
    }
    if (longest > 0) {
      numbered += fmt::format("`{}`", which);
    } else {
      longest = std::max<size_t>(static_cast<size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin()), 1);
      const bool is_call = trim(text.substr(longest)).starts_with('(') &&
                           std::ranges::count(host::kOperationNames, text.substr(0, longest)) > 0;
      const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0 || text[0] == '.';
      if (quotes > 0)
        host::refuse("{}: no coefficient or hyperparameter is named at {}; a level's own effect is neither",
                     host::option("contrast"), quote(text));
      if (is_word_letter(text[0]) && !is_call && !is_number) {
        const std::string_view name = text.substr(
            0, text.substr(0, longest).find('[') < longest ? std::min(text.find(']'), text.size()) + 1 : longest);
        host::refuse("{}: there is no coefficient {}{}", host::option("contrast"), quote(name),
                     host::hint(names, name));
      }
      numbered += text.substr(0, longest);
    }
    text.remove_prefix(longest);
  }
  return numbered;
}

host::Expression parse_contrast(std::string_view text, const std::vector<std::string>& names) {
  if (text.size() > kLongestContrast)
    host::refuse("{} is longer than {} bytes", host::option("contrast"), kLongestContrast);
  const std::string numbered = with_numbered_names(text, names);
  try {
    host::FormulaScanner scanner(numbered);
    host::Expression expression = scanner.expression().expression;
    if (scanner.is_at_end() && host::is_sound(expression)) return expression;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its message shows the numbers, and speaks of a formula
  }
  host::refuse("{}: {} is not arithmetic on coefficients, such as \"a - b\" or \"exp(10 * a)\"",
               host::option("contrast"), quote(text));
}

}  // namespace

Coefficient Model::contrast(std::string_view text, double interval) const {
  validate(PredictOptions{interval});
  const host::Expression expression = parse_contrast(text, quantity_names(*state_));
  const host::Sample& sample = state_->sample;
  std::deque<host::Vector> columns;
  const auto draws_of = [&](const std::string& number) {
    const host::Index k = std::stol(number);
    const host::Index beyond = k - sample.centre.size();
    return host::span_of(columns.emplace_back(beyond < 0 ? state_->values_of(k)
                                              : beyond < std::ssize(summary().hyperparameters)
                                                  ? host::Vector(state_->reported_hyperparameters().col(beyond))
                                                  : host::Vector(host::Vector::Zero(sample.count()))));
  };
  const host::Vector values = host::to_vector(evaluate(expression, {host::to_size(sample.count()), draws_of, {}}));
  if (!values.allFinite())
    host::refuse("{}: {} is not a finite number at every draw", host::option("contrast"), quote(text));
  return host::summarise_values(std::string(text), sample, values, interval);
}

}  // namespace logis
