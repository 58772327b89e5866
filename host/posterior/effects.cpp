// Every average is a total of probabilities on a changed copy of the rows, so it runs wherever totals do.
#include "logis/effects.hpp"

#include "host/base/messages.hpp"
#include "host/base/progress.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/questions.hpp"
#include "host/posterior/row_groups.hpp"
#include "host/posterior/scoring.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

using host::Average;

constexpr double kLogitStep = 0.02;  // the slope is then off by at most a sixth of its square
constexpr double kLeastProbability = 1e-150;

struct InLabelOrder {
  bool operator()(const std::vector<std::string>& a, const std::vector<std::string>& b) const {
    return std::ranges::lexicographical_compare(a, b, host::comes_before);
  }
};

Column repeated(Column cell, size_t rows) {
  cell.type == ColumnType::text ? cell.codes.resize(rows, cell.codes[0]) : cell.numbers.resize(rows, cell.numbers[0]);
  return cell;
}

Eigen::ArrayXd compared(const Eigen::ArrayXd& own, const Eigen::ArrayXd& reference, EffectScale scale) {
  if (scale == EffectScale::difference) return own - reference;
  const auto bounded = [](const Eigen::ArrayXd& p) { return p.max(kLeastProbability); };
  const Eigen::ArrayXd ratio = bounded(own) / bounded(reference);
  return scale == EffectScale::ratio ? ratio : ratio * bounded(1 - reference) / bounded(1 - own);
}

}  // namespace

class Effects::Impl {
 public:
  Impl(Model model, EffectOptions asked, const Compute& compute, PredictOptions rows, size_t expected_rows)
      : options(std::move(asked)),
        scoring(std::move(model), compute, expected_rows),
        rows_(std::move(rows)),
        expected_rows_(expected_rows) {
    validate(PredictOptions{options.interval});
  }

  std::vector<RowNotice> add(const Table& table) {
    return scoring.for_each_design(table, rows_, [&](host::Design& design, size_t first) {
      design.features();
      for (const host::Grouping& grouping : scoring.state.encoding.groupings)
        design.levels_of(grouping);  // for its notice
      const std::vector<double> weights = exposure_of(design, options.weights, scoring.state.encoding.outcome);
      if (!is_planned_) questions = plan_effects(scoring.state.encoding, options, design);
      is_planned_ = true;
      Batch batch = place_rows(design, weights, table.first_row + first);
      for (size_t k = 0; k < questions.averages.size() && batch.table.rows > 0; ++k) {
        host::report(scoring.compute, "averaging",
                     static_cast<double>(k) / static_cast<double>(questions.averages.size()));
        if (!failed_.contains(questions.averages[k].cell.name)) add_average(batch, k);
      }
    });
  }

  std::vector<Effect> results() const {
    std::vector<Effect> all;
    std::vector<std::pair<const Group*, const host::EffectLine*>> sources;
    for (const auto& [labels, group] : groups_) {
      for (const host::EffectLine& line : questions.lines) {
        if (failed_.contains(line.column)) continue;
        all.push_back({labels, line.column, line.contrast, NAN, NAN, NAN, NAN, NAN});
        sources.emplace_back(&group, &line);
      }
    }
    kernels::parallel_for(thread_count(scoring.compute.threads), all.size(),
                          [&](size_t k) { summarise(*sources[k].first, *sources[k].second, all[k]); });
    return all;
  }

  const EffectOptions options;
  host::Scoring scoring;
  host::Questions questions;

 private:
  struct Group {
    host::Matrix sums;  ///< Draws x averages.
    std::vector<double> weights;
  };

  /// The rows that count.
  struct Batch {
    Table table{};
    std::vector<double> weights{};
    std::vector<std::int32_t> places{};
    std::vector<Group*> groups{};
  };

  Group& group_of(const std::vector<std::string>& labels) {
    if (const auto found = groups_.find(labels); found != groups_.end()) return found->second;
    const size_t count = questions.averages.size();
    const size_t draws = scoring.sums_in_group();
    require_memory(static_cast<double>(sizeof(double) * draws * count * (groups_.size() + 1)),
                   fmt::format("keeping {} for each of {}", host::count_of(count, "average"),
                               host::count_of(groups_.size() + 1, "group")),
                   scoring.compute);
    return groups_[labels] = {host::Matrix::Zero(host::to_index(draws), host::to_index(count)),
                              std::vector<double>(count)};
  }

  Batch place_rows(host::Design& design, std::span<const double> weights, size_t first_row) {
    const host::RowGroups found = group_rows(design, options.by);
    std::vector<std::int32_t> place_of_code(found.labels.size(), -1);
    std::map<Group*, std::int32_t> places;
    std::vector<size_t> chosen;
    Batch batch;
    for (size_t r = 0; r < design.row_count(); ++r) {
      if (design.is_blank(r)) continue;
      if (weights[r] < 0) host::refuse("in row {}, the weight is negative", first_row + r + 1);
      const auto code = static_cast<size_t>(found.of_row[r]);
      if (place_of_code[code] < 0) {
        const auto [entry, is_new] = places.try_emplace(&group_of(found.labels[code]), batch.groups.size());
        if (is_new) batch.groups.push_back(entry->first);
        place_of_code[code] = entry->second;
      }
      chosen.push_back(r);
      batch.weights.push_back(weights[r]);
      batch.places.push_back(place_of_code[code]);
    }
    batch.table = design.filtered_rows(chosen);
    return batch;
  }

  host::Scoring& in_double() {
    Compute compute = scoring.compute;
    compute.precision = Precision::float64;
    return in_double_ ? *in_double_ : in_double_.emplace(scoring.model, compute, expected_rows_);
  }

  void add_average(Batch& batch, size_t k) {
    const Average& average = questions.averages[k];
    std::vector<double> exposure = batch.weights;
    const auto negate = [&] { std::ranges::transform(exposure, exposure.begin(), std::negate()); };
    const auto column = std::ranges::find(batch.table.columns, average.cell.name, &Column::name);
    const auto with_cells = [&](Column cells, host::Scoring& scorer) {
      std::swap(*column, cells);
      add_probabilities(batch, k, exposure, scorer, 0);
      std::swap(*column, cells);
    };
    for (size_t r = 0; r < exposure.size(); ++r) {
      if (average.kind == Average::slope && std::isnan(column->numbers[r])) exposure[r] = 0;
      batch.groups[static_cast<size_t>(batch.places[r])]->weights[k] += exposure[r];
    }

    if (average.kind == Average::probability) {
      host::Scoring& scorer = average.needs_double ? in_double() : scoring;
      if (average.cell.name.empty()) return add_probabilities(batch, k, exposure, scorer, 0);
      return with_cells(repeated(average.cell, batch.table.rows), scorer);
    }
    if (average.kind == Average::logit_slope) {
      for (double& each : exposure) each /= 2 * kLogitStep;
      add_probabilities(batch, k, exposure, scoring, kLogitStep);
      negate();
      return add_probabilities(batch, k, exposure, scoring, -kLogitStep);
    }
    Column above = *column;
    Column below = *column;
    for (size_t r = 0; r < exposure.size(); ++r) {
      above.numbers[r] += average.step;
      below.numbers[r] -= average.step;
      exposure[r] = above.numbers[r] > below.numbers[r] ? exposure[r] / (above.numbers[r] - below.numbers[r]) : 0;
    }
    with_cells(std::move(above), in_double());
    negate();
    with_cells(std::move(below), in_double());
  }

  void add_probabilities(const Batch& batch, size_t k, std::span<const double> exposure, host::Scoring& scorer,
                         double shift) {
    const Average& average = questions.averages[k];
    host::Design design(batch.table, scoring.state.encoding, host::filtered_rules(rows_), {});
    const kernels::Rows rows = design.features();
    const auto cause = std::ranges::find(design.notices(), NoticeCode::rows_not_scored,
                                         [](const RowNotice& each) { return each.cause.code; });
    if (cause != design.notices().end()) {
      const Notice problem = host::notice(
          NoticeCode::columns_left_out, "{} has no result, since {} some rows {}", quote(average.cell.name),
          average.kind == Average::slope ? "a small step away" : "with it set", cause->cause.marked);
      if (!average.is_optional) host::refuse("{}", problem.marked);
      if (failed_.insert(average.cell.name).second) questions.notices.push_back(problem);
      return;
    }
    std::vector<double*> sums;
    sums.reserve(batch.groups.size());
    for (Group* group : batch.groups) sums.push_back(&group->sums(0, host::to_index(k)));
    scorer.add_totals(design, rows, exposure, batch.places, sums, shift);
  }

  void summarise(const Group& group, const host::EffectLine& line, Effect& effect) const {
    const host::Sample& sample = scoring.state.sample;
    if (!(group.weights[line.average] > 0)) return;
    const auto average = [&](size_t k) -> Eigen::ArrayXd {
      return group.sums.col(host::to_index(k)).head(sample.count()) / group.weights[k];
    };
    Eigen::ArrayXd values = average(line.average);
    if (line.reference) values = compared(values, average(*line.reference), options.scale);
    if (line.coefficient) values *= scoring.state.values_of(*line.coefficient).array();
    const Coefficient found = host::summarise_values(
        "", sample, values, options.interval, line.reference && options.scale != EffectScale::difference ? 1 : 0);
    std::tie(effect.mean, effect.sd, effect.lower, effect.upper, effect.p_positive) =
        std::tie(found.mean, found.sd, found.lower, found.upper, found.p_positive);
  }

  PredictOptions rows_;
  size_t expected_rows_;
  bool is_planned_ = false;
  std::optional<host::Scoring> in_double_;
  std::map<std::vector<std::string>, Group, InLabelOrder> groups_;
  std::set<std::string> failed_;  ///< Columns.
};

Effects::Effects(Model model, EffectOptions options, const Compute& compute, PredictOptions rows, size_t expected_rows)
    : impl_(std::make_unique<Impl>(std::move(model), std::move(options), compute, std::move(rows), expected_rows)) {}
Effects::~Effects() = default;
Effects::Effects(Effects&&) noexcept = default;
Effects& Effects::operator=(Effects&&) noexcept = default;

std::vector<ColumnNeed> Effects::column_needs(const std::vector<std::string>& names) const {
  std::vector<ColumnNeed> needs = impl_->scoring.model.column_needs(names);
  host::add_needs(needs, names, impl_->options.by, impl_->options.weights);
  return needs;
}

std::vector<RowNotice> Effects::add(const Table& table) { return impl_->add(table); }
std::vector<Effect> Effects::results() const { return impl_->results(); }
std::vector<Notice> Effects::notices() const { return impl_->questions.notices; }

}  // namespace logis
