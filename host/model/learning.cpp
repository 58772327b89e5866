#include "host/model/learning.hpp"

#include <algorithm>

#include "host/messages.hpp"
#include "host/model/design.hpp"
#include "host/model/levels.hpp"
#include "host/model/outcome.hpp"
#include "host/model/terms.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis::host {
namespace {

constexpr size_t kMostLevelsUnquestioned = 50;

bool is_named_like_id(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "id" || lower.ends_with("_id") || name.ends_with("Id");
}

class Learner {
 public:
  Learner(Table& table, const TableOptions& options, const FitOptions& fit)
      : table_(table),
        options_(options),
        fit_(fit),
        threads_(table.rows > 10'000 ? thread_count(fit.compute.threads) : 1),
        index_(names_of(table)),
        roles_(assign_roles(options, names_of(table))),
        candidates_(list_candidates(roles_)) {}

  Learnt learn() && {
    if (table_.rows == 0) refuse("there are no rows to fit");
    if (!roles_.row_names.empty()) notices().emplace_back("the unnamed column of row names is left out");
    read_outcome();
    kernels::parallel_for(threads_, candidates_.size(), [&](size_t c) { classify(candidates_[c]); });
    // A column may be two candidates, as in x + factor(x), so its cells change only once both have seen them.
    for (const Candidate& candidate : candidates_) to_numbers(candidate);
    drop_rows();
    const std::vector<double> frequencies = row_frequencies();
    std::vector<std::vector<std::string>> said(candidates_.size());
    kernels::parallel_for(threads_, candidates_.size(),
                          [&](size_t c) { measure(candidates_[c], frequencies, said[c]); });
    report_left_out();
    for (const std::vector<std::string>& some : said) notices().insert(notices().end(), some.begin(), some.end());

    Encoding& encoding = learnt_.encoding;
    encoding = build_terms(roles_, candidates_, fit_.intercept && roles_.formula.intercept,
                           options_.missing == Missing::indicator);
    require_memory(static_cast<double>(table_.rows) * Design::bytes_per_row(encoding),
                   fmt::format("encoding {} rows as {} coefficients", table_.rows, encoding.coefficient_count()),
                   fit_.compute);
    if (std::ranges::none_of(encoding.bases, is_map, &Basis::kind)) return std::move(learnt_);
    Design design(table_, encoding, Design::Unscorable::refuse, {0, learnt_.kept});
    for (Basis& basis : encoding.bases) {
      if (is_map(basis.kind)) learn_map(basis, design.inputs(basis), frequencies);
    }
    return std::move(learnt_);
  }

 private:
  std::vector<std::string>& notices() { return learnt_.notices; }
  Column& column(const std::string& name) {
    Column& found = table_.columns[index_(name)];
    require_read(found);
    return found;
  }

  void read_outcome() {
    Outcome& outcome = roles_.outcome;
    if (outcome.trials.empty()) {
      choose_labels(outcome, labels_of(column(outcome.column), table_.spelling, 0), options_.positive);
    } else if (options_.positive) {
      refuse("--positive cannot be combined with --trials, where the outcome counts successes");
    }
    for (const std::string& name :
         {outcome.trials.empty() ? "" : outcome.column, outcome.trials, outcome.weights, outcome.offset}) {
      if (name.empty()) continue;
      const Profile cells = profile(column(name), table_.spelling, 0);
      convert(column(name), {ColumnType::number, require_reading(cells, name, ColumnType::number, table_.spelling)});
      required_.push_back(name);
    }
  }

  void classify(Candidate& candidate) {
    Variable& variable = candidate.variable;
    const Column& cells = column(variable.column);
    const bool suspect = !candidate.named && is_named_like_id(variable.column);
    const Profile found = profile(cells, table_.spelling, 0, suspect);
    Reading reading{ColumnType::text};
    if (variable.type != ColumnType::text) reading = infer_reading(found, variable.column, table_.spelling);
    variable.type = reading.type;
    variable.date_order = reading.spelling.date_order;
    candidate.spelling = reading.spelling;
    candidate.has_missing = found.filled < table_.rows;
    if (candidate.named) return;

    const bool is_text = reading.type == ColumnType::text;

    const bool missing_tells =
        found.filled > 0 && candidate.has_missing && (is_text || options_.missing == Missing::indicator);
    if (!found.varies && !missing_tells) {
      candidate.left_out = Candidate::constant;
    } else if (is_text && found.distinct > kMostLevelsUnquestioned && 2 * found.distinct > found.filled) {
      candidate.left_out = Candidate::identifier;
      if (2 * found.as_point_numbers.count < found.filled) candidate.stray_text = found.as_point_numbers.text;
    } else if (suspect && reading.type == ColumnType::number && found.distinct == found.filled) {
      candidate.left_out = Candidate::identifier;
    }
  }

  void to_numbers(const Candidate& candidate) {
    const Variable& variable = candidate.variable;
    if (candidate.left_out != Candidate::no || variable.type == ColumnType::text) return;
    convert(column(variable.column), {variable.type, candidate.spelling});
    if (candidate.has_missing && options_.missing != Missing::indicator) required_.push_back(variable.column);
  }

  static void convert(Column& cells, const Reading& reading) {
    if (cells.type == ColumnType::text) cells = {cells.name, reading.type, read_text(cells, reading)};
  }

  void drop_rows() {
    std::vector<bool> drop(table_.rows);
    std::vector<std::string> culprits;
    const auto mark = [&](const std::string& name, std::span<const double> values, bool zero) {
      size_t count = 0;
      for (size_t r = 0; r < values.size(); ++r) {
        if (zero ? values[r] != 0 : !std::isnan(values[r])) continue;
        if (!zero && options_.missing == Missing::error)
          refuse("column {} is missing in row {}, and --missing is error", quote(name), r + 1);
        drop[r] = true;
        ++count;
      }
      if (count == 0) return;
      notices().push_back(
          fmt::format("{} left out: {} is {}", count_of(count, "row"), printable(name), zero ? "zero" : "missing"));
      if (!zero) culprits.push_back(fmt::format("{} in {}", quote(name), count));
    };
    const Outcome& outcome = roles_.outcome;
    if (outcome.trials.empty())
      mark(outcome.column, code_outcome(column(outcome.column), outcome, table_.spelling), false);
    std::set<std::string> seen;
    for (const std::string& name : required_) {
      if (seen.insert(name).second) mark(name, column(name).numbers, false);
    }
    const auto lost = static_cast<size_t>(std::count(drop.begin(), drop.end(), true));
    if (2 * lost > table_.rows) {
      std::string list;
      for (size_t i = 0; i < std::min<size_t>(culprits.size(), 20); ++i) list += (i == 0 ? "" : ", ") + culprits[i];
      refuse(
          "{} of {} rows have a missing cell ({}); --drop the worst columns, or keep the rows with --missing indicator",
          lost, table_.rows, list);
    }
    for (const std::string& name : {outcome.trials, outcome.weights}) {
      if (name.empty()) continue;
      const std::vector<double>& values = column(name).numbers;
      const auto bad = std::ranges::find_if(values, [](double value) { return value < 0 || std::isinf(value); });
      if (bad != values.end())
        refuse("column {} is {} in row {}, but it must be a count", quote(name), *bad, bad - values.begin() + 1);
      mark(name, values, true);
    }
    const std::span<const double> trials =
        outcome.trials.empty() ? std::span<const double>() : column(outcome.trials).numbers;
    for (size_t r = 0; r < trials.size(); ++r) {
      if (trials[r] == 0 && column(outcome.column).numbers[r] > 0) refuse("row {} has successes but no trials", r + 1);
    }
    keep_rows(drop);
  }

  void keep_rows(const std::vector<bool>& drop) {
    learnt_.rows_dropped = static_cast<size_t>(std::count(drop.begin(), drop.end(), true));
    if (learnt_.rows_dropped == table_.rows)
      refuse("there are no rows to fit: every weight or number of trials is zero");
    if (learnt_.rows_dropped == 0) return;
    std::vector<size_t>& kept = learnt_.kept;
    for (size_t r = 0; r < table_.rows; ++r) {
      if (!drop[r]) kept.push_back(r);
    }
    const auto compact = [&](auto& cells) {
      if (cells.empty()) return;
      for (size_t r = 0; r < kept.size(); ++r) cells[r] = cells[kept[r]];
      cells.resize(kept.size());
    };
    kernels::parallel_for(threads_, table_.columns.size(), [&](size_t j) {
      compact(table_.columns[j].numbers);
      compact(table_.columns[j].codes);
    });
    table_.rows = kept.size();
    // Dropping rows may have taken a class with it.
    Outcome& outcome = roles_.outcome;
    if (outcome.trials.empty() && !options_.positive)
      choose_labels(outcome, labels_of(column(outcome.column), table_.spelling, 0), {});
  }

  std::vector<double> row_frequencies() {
    std::vector<double> frequencies(table_.rows, 1);
    for (const std::string& name : {roles_.outcome.trials, roles_.outcome.weights}) {
      if (!name.empty())
        std::ranges::transform(frequencies, column(name).numbers, frequencies.begin(), std::multiplies());
    }
    return frequencies;
  }

  /// Learns a variable's levels or mean from the rows that are left.
  void measure(Candidate& candidate, std::span<const double> frequencies, std::vector<std::string>& said) {
    Variable& variable = candidate.variable;
    if (candidate.left_out != Candidate::no) return;
    const Column& cells = column(variable.column);
    if (variable.type == ColumnType::text) {
      choose_levels(variable, count_levels(cells, frequencies), options_, said);
      if (variable.levels.size() == 1) candidate.left_out = Candidate::constant;
      return;
    }
    const Profile found = learnt_.rows_dropped > 0 ? profile(cells, {}, 0) : Profile{};
    if (learnt_.rows_dropped > 0) {
      candidate.has_missing = found.filled < table_.rows;
      if (!candidate.named && !found.varies && !candidate.has_missing) candidate.left_out = Candidate::constant;
    }
    if (options_.missing != Missing::indicator) return;
    require_finite(cells.numbers, variable.column, {0, learnt_.kept});
    double total = 0;
    for (size_t r = 0; r < table_.rows; ++r) {
      if (std::isnan(cells.numbers[r])) continue;
      total += frequencies[r];
      variable.mean += (cells.numbers[r] - variable.mean) * (frequencies[r] / total);
    }
  }

  void report_left_out() {
    for (const auto reason : {Candidate::constant, Candidate::identifier}) {
      std::vector<std::string> names;
      for (const Candidate& candidate : candidates_) {
        if (candidate.left_out != reason) continue;
        if (candidate.stray_text.empty()) {
          names.push_back(candidate.variable.column);
        } else {
          notices().push_back(
              fmt::format("left out as an identifier: {}, which mixes numbers with text such as {}; if that marks "
                          "missing cells, empty them",
                          quote(candidate.variable.column), quote(candidate.stray_text)));
        }
      }
      if (names.empty()) continue;
      notices().push_back(reason == Candidate::constant ? "left out as constant: " + quote_list(names)
                                                        : "left out as an identifier: " + quote_list(names) +
                                                              "; to use one, name it in --features or --categorical");
    }
  }

  Table& table_;
  const TableOptions& options_;
  const FitOptions& fit_;
  int threads_;
  ColumnIndex index_;
  Roles roles_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> required_;  ///< A row is dropped if one of these is missing.
  Learnt learnt_;
};

}  // namespace

Learnt learn_encoding(Table& table, const TableOptions& options, const FitOptions& fit) {
  require_shape(table);
  return Learner(table, options, fit).learn();
}

}  // namespace logis::host
