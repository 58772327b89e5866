#include "host/api/option_text.hpp"
#include "logis/effects.hpp"

namespace logis {

void EffectOptions::set(std::string_view name, std::string_view value) {
  const host::OptionText given{std::string(name), value};
  if (name == "of" || name == "by") {
    (name == "of" ? of : by).push_back(given.text());
  } else if (name == "at" || name == "between") {
    Settings& settings = name == "at" ? at : between;
    const auto [column, text] = given.assignment("COLUMN=VALUE");
    if (settings.empty() || settings.back().first != column) settings.emplace_back().first = column;
    settings.back().second.push_back(text);
  } else if (name == "mean") {
    mean = given.choice({"false", "true"}) == 1;
  } else if (name == "weights") {
    weights = given.text();
  } else if (name == "scale") {
    scale = static_cast<EffectScale>(given.choice({"difference", "ratio", "odds-ratio"}));
  } else if (name == "interval") {
    interval = given.number<double>();
  } else {
    host::refuse("effects have no option {}{}", quote(name),
                 host::hint({"of", "at", "between", "mean", "by", "weights", "scale", "interval"}, name));
  }
}

}  // namespace logis
