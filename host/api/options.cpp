// Every option of a fit, declared once: its name, field, range and help. Its default is its field's initial value.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/api/option_text.hpp"
#include "host/inference/samplers.hpp"
#include "host/table/reading.hpp"
#include "logis/fit.hpp"

// An option's field, of options that may be const.
#define LOGIS_FIELD(path) ([](auto& options) -> auto& { return options.path; })

namespace logis {
namespace {

using host::option;
using host::OptionText;
using Check = std::function<void(const NamedOptions&)>;
using Set = std::function<void(NamedOptions&, const OptionText&)>;
using enum OptionGroup;

struct Range {
  double low, high;
};

constexpr Range kPriorScales{1e-12, 1e12};
constexpr Range kGroupScales{1e-3, 1e3};
constexpr Range kPriorDfs{1, 1e6};
constexpr Range kProposalDfs{1, 1e8};
constexpr Range kDrawCounts{1, 1e9};
constexpr Range kNotNegative{0, HUGE_VAL};
constexpr Range kCoefficientLocations{-1e30, 1e30};
constexpr Range kCoefficientScales{1e-30, 1e30};

void require_within(double value, Range range, std::string_view name, std::string_view part = {}) {
  if (value >= range.low && value <= range.high) return;
  host::refuse("{}{} must be {}, not {}", part, option(name),
               range.high == HUGE_VAL ? fmt::format("at least {:g}", range.low)
                                      : fmt::format("from {:g} to {:g}", range.low, range.high),
               value);
}

struct Declaration {
  OptionInfo info;
  Set set;
  std::function<bool(const NamedOptions&)> differs_from_default{};
  Check check_range{};
  Check check_effect{};

  /// It has an effect only if `holds`.
  Declaration only_if(bool (*holds)(const NamedOptions&), const std::string& complaint) && {
    check_effect = [=, name = info.name](const NamedOptions& options) {
      if (!holds(options)) host::refuse("{} {}", option(name), complaint);
    };
    return std::move(*this);
  }
};

const NamedOptions& defaults() {
  static const NamedOptions kDefaults;
  return kDefaults;
}

template <class T>
std::optional<T> if_set(const T& value) {
  return value;
}

template <class T>
std::optional<T> if_set(const std::optional<T>& value) {
  return value;
}

template <class Field>
Declaration declare(OptionInfo info, Field field, Set set) {
  return {std::move(info), std::move(set),
          [=](const NamedOptions& options) { return field(options) != field(defaults()); }};
}

template <class Field>
Declaration number(OptionGroup group, const char* name, const char* placeholder, Field field, Range range,
                   const char* help) {
  const auto usual = if_set(field(defaults()));
  using Number = typename decltype(usual)::value_type;
  Declaration made = declare(
      {name, group, OptionForm::number, placeholder, help, usual.value_or(0) == 0 ? "" : fmt::format("{}", *usual)},
      field, [=](NamedOptions& options, const OptionText& text) { field(options) = text.number<Number>(); });
  made.check_range = [=](const NamedOptions& options) {
    if (const auto value = if_set(field(options))) require_within(static_cast<double>(*value), range, name);
  };
  return made;
}

/// The words are in the order of the enumerators.
template <class Field, class Words = std::initializer_list<std::string_view>>
Declaration choice(OptionGroup group, const char* name, Field field, const Words& words, const char* help) {
  const std::vector<std::string> all(words.begin(), words.end());
  return declare({name, group, OptionForm::text, fmt::format("{}", fmt::join(all, "|")), help,
                  all.at(static_cast<size_t>(field(defaults())))},
                 field, [=](NamedOptions& options, const OptionText& text) {
                   field(options) = static_cast<std::remove_reference_t<decltype(field(options))>>(text.choice(all));
                 });
}

template <class Field>
Declaration text(OptionGroup group, const char* name, const char* placeholder, Field field, const char* help) {
  return declare({name, group, OptionForm::text, placeholder, help, if_set(field(defaults())).value_or("")}, field,
                 [=](NamedOptions& options, const OptionText& given) { field(options) = given.text(); });
}

/// It turns its field from the default.
template <class Field>
Declaration toggle(OptionGroup group, const char* name, Field field, const char* help) {
  return declare({name, group, OptionForm::toggle, "", help}, field,
                 [=](NamedOptions& options, const OptionText& given) {
                   field(options) = field(defaults()) != (given.choice({"false", "true"}) == 1);
                 });
}

template <class Field>
Declaration column_list(const char* name, Field field, const char* help) {
  return declare({name, columns, OptionForm::list, "A,B", help}, field,
                 [=](NamedOptions& options, const OptionText& given) { field(options).push_back(given.text()); });
}

/// A number, or a word.
Declaration slope_scale() {
  Declaration made = number(prior, "prior-scale", "S|learn", LOGIS_FIELD(fit.prior.scale), kPriorScales,
                            "The prior's scale for the slopes, or learn it from the data");
  made.set = [set_number = made.set](NamedOptions& options, const OptionText& given) {
    options.fit.prior.learn_scale = given.text() == "learn";
    if (!options.fit.prior.learn_scale) set_number(options, given);
  };
  made.differs_from_default = [](const NamedOptions& options) { return options.fit.prior.learn_scale; };
  made.check_effect = [](const NamedOptions& options) {
    if (options.fit.prior.learn_scale && options.fit.prior.family != PriorFamily::normal)
      host::refuse("{} needs {}", option("prior-scale", "learn"), option("prior", "normal"));
  };
  return made;
}

void check_coefficient_priors(const NamedOptions& options) {
  std::set<std::string_view> seen;
  for (const CoefficientPrior& named : options.fit.prior.coefficients) {
    require_within(named.location, kCoefficientLocations, "coefficient-prior", "the location in ");
    require_within(named.scale, kCoefficientScales, "coefficient-prior", "the scale in ");
    if (!seen.insert(named.name).second)
      host::refuse("{} names {} twice", option("coefficient-prior"), quote(named.name));
  }
}

// clang-format off
std::vector<Declaration> declare_all() {
  using Options = NamedOptions;
  return {
      text(columns, "target", "COLUMN", LOGIS_FIELD(columns.target), "The outcome"),
      column_list("features", LOGIS_FIELD(columns.features), "Use only these columns"),
      column_list("drop", LOGIS_FIELD(columns.drop), "Use all but these columns"),
      text(columns, "formula", "TEXT", LOGIS_FIELD(columns.formula), "R's notation, such as \"y ~ a*b + poly(c, 3)\""),
      column_list("categorical", LOGIS_FIELD(columns.categorical), "Treat these columns as categories"),
      {{"reference", columns, OptionForm::assignments, "COLUMN=LEVEL", "The level that gets no coefficient"},
       [](Options& o, const OptionText& given) { o.columns.references[given.assignment().first] = given.assignment().second; }},
      number(columns, "pool-below", "ROWS", LOGIS_FIELD(columns.pool_below), kNotNegative, "Merge rarer levels into column[other]"),
      choice(columns, "letter-case", LOGIS_FIELD(columns.letter_case), {"auto", "fold", "keep"}, "For levels that differ only in it"),
      text(columns, "positive", "LABEL", LOGIS_FIELD(columns.positive), "The outcome whose probability is modelled"),
      text(columns, "trials", "COLUMN", LOGIS_FIELD(columns.trials), "The outcome then counts successes"),
      text(columns, "weights", "COLUMN", LOGIS_FIELD(columns.weights), "Frequencies: weight 2 is the row twice"),
      text(columns, "survey-weights", "COLUMN", LOGIS_FIELD(columns.survey_weights), "Weights that count as their effective sample size"),
      text(columns, "offset", "COLUMN", LOGIS_FIELD(columns.offset), "Added to the logit"),
      choice(columns, "missing", LOGIS_FIELD(columns.missing), {"drop", "indicator", "error", "auto"}, "For a missing cell; auto drops a row that lacks a number"),

      choice(prior, "prior", LOGIS_FIELD(fit.prior.family), kernels::kPriorFamilyNames, "The family of every coefficient's prior"),
      number(prior, "prior-df", "NU", LOGIS_FIELD(fit.prior.df), kPriorDfs, "The degrees of freedom of a student-t prior")
          .only_if([](const Options& o) { return kernels::PriorShape{o.fit.prior.family}.uses_df(); }, "needs " + option("prior", "student-t")),
      slope_scale(),
      number(prior, "group-scale", "S", LOGIS_FIELD(fit.prior.group_scale), kGroupScales, "The prior mean of the sd of a varying effect or of s(x)"),
      number(prior, "intercept-scale", "S", LOGIS_FIELD(fit.prior.intercept_scale), kPriorScales, "Its scale for the logit at the column means")
          .only_if([](const Options& o) { return o.fit.intercept; }, "cannot be combined with " + option("no-intercept")),
      toggle(prior, "no-intercept", LOGIS_FIELD(fit.intercept), "Leave the intercept out; nothing is then centred"),
      choice(prior, "prior-scaling", LOGIS_FIELD(fit.prior.scaling), {"auto", "sd", "none"}, "What a slope's scale is divided by"),
      {{"coefficient-prior", prior, OptionForm::assignments, "NAME=LOCATION,SCALE", "For one coefficient, in the data's units"},
       [](Options& o, const OptionText& given) { o.fit.prior.coefficients.push_back(given.coefficient_prior()); }, {}, check_coefficient_priors},

      choice(method, "method", LOGIS_FIELD(fit.method), host::kMethodNames, "auto climbs as far as it must to pass the diagnostics"),
      number(method, "df", "NU", LOGIS_FIELD(fit.df), kProposalDfs, "The degrees of freedom of the Student-t proposal")
          .only_if([](const Options& o) { return o.fit.method == Method::automatic || o.fit.method == Method::importance_sampling; },
                   "needs " + option("method", "auto") + " or " + option("method", "is")),
      number(method, "ess", "N", LOGIS_FIELD(fit.ess), kDrawCounts, "The effective sample size to reach")
          .only_if([](const Options& o) { return !o.fit.draws; }, "cannot be combined with " + option("draws")),
      number(method, "draws", "S", LOGIS_FIELD(fit.draws), kDrawCounts, "Fix the number of draws instead"),
      toggle(method, "loo", LOGIS_FIELD(fit.loo), "Also cross-validate, leaving one row out at a time")
          .only_if([](const Options& o) { return !o.fit.loo || o.fit.method != Method::laplace; },
                   "needs draws from the posterior, so it cannot be combined with " + option("method", "laplace")),
      number(method, "seed", "N", LOGIS_FIELD(fit.seed), kNotNegative, "For the random draws"),

      {{"decimal", reading, OptionForm::text, ".|,", "The decimal mark"},
       [](Options& o, const OptionText& given) { o.spelling.decimal = given.choice({".", ","}) == 1 ? ',' : '.'; }},
      choice(reading, "date-order", LOGIS_FIELD(spelling.date_order), {"auto", "dmy", "mdy", "ymd"}, "For dates such as 01/02/2024"),
      number(reading, "first-year", "YEAR", LOGIS_FIELD(spelling.first_year), {0, host::kLatestFirstYear}, "Two-digit years fall in the hundred years from it"),
      {{"na", reading, OptionForm::list, "A,B", "The cells that stand for missing ones, in place of NA and the like"},
       [](Options& o, const OptionText& given) {
         auto& markers = o.spelling.missing_markers;
         (markers ? *markers : markers.emplace()).push_back(given.text());
       }},

      text(machine, "device", "auto|cpu|cuda|cuda:N", LOGIS_FIELD(fit.compute.device), "auto takes whichever should finish first"),
      choice(machine, "precision", LOGIS_FIELD(fit.compute.precision), {"auto", "double"}, "double is slower, and takes no shortcut"),
      choice(machine, "kernel", LOGIS_FIELD(fit.compute.kernel), {"auto", "gemm", "fused"}, "On a GPU: cuBLAS tiles or fused tensor-core kernels"),
      number(machine, "threads", "N", LOGIS_FIELD(fit.compute.threads), {0, host::kMostThreads}, "Every core by default; results do not depend on it"),
      {{"memory", machine, OptionForm::text, "SIZE", "The most to use, such as 2GiB"},
       [](Options& o, const OptionText& given) { o.fit.compute.memory_bytes = given.bytes(); }},
  };
}
// clang-format on

const std::vector<Declaration>& declarations() {
  static const std::vector<Declaration> kAll = declare_all();
  return kAll;
}

}  // namespace

const std::vector<OptionInfo>& option_list() {
  static const std::vector<OptionInfo> kList = [] {
    std::vector<OptionInfo> list(declarations().size());
    std::ranges::transform(declarations(), list.begin(), &Declaration::info);
    return list;
  }();
  return kList;
}

void NamedOptions::set(std::string_view name, std::string_view value) {
  std::string dashed(name);
  std::ranges::replace(dashed, '_', '-');
  std::vector<std::string> names;
  for (const Declaration& declared : declarations()) {
    if (declared.info.name != dashed) continue;
    declared.set(*this, {dashed, value});
    given.insert(dashed);
    return;
  }
  for (const OptionInfo& info : option_list()) names.push_back(info.name);
  host::refuse("there is no option {}{}", quote(name), host::hint(names, dashed));
}

void NamedOptions::validate() const {
  host::validate(fit.compute);
  for (const Declaration& declared : declarations()) {
    if (declared.check_range) declared.check_range(*this);
    if (declared.check_effect && (given.contains(declared.info.name) || declared.differs_from_default(*this)))
      declared.check_effect(*this);
  }
}

void validate(const FitOptions& options) {
  NamedOptions{options}.validate();
  if (options.compute.device != "auto") host::choose_device(options.compute, {});
}

}  // namespace logis
