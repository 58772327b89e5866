// The columns behind a score: each term's part of the posterior mean logit, less that of the fit's average row.
#include <numeric>

#include "host/base/messages.hpp"
#include "host/posterior/scoring.hpp"

namespace logis {
namespace {

using host::Index;

// Gauss and Legendre's rule on the unit interval, which is exact for products of up to six factors.
constexpr std::array<std::array<double, 2>, 3> kPathNodes{
    {{0.1127016653792583, 5.0 / 18}, {0.5, 8.0 / 18}, {0.8872983346207417, 5.0 / 18}}};

/// What the bases and groupings are credited to. A basis of several columns is shared equally among them.
struct Credits {
  std::vector<std::string> names{};
  std::map<std::string, Index> places{};
  std::map<size_t, std::vector<Index>> of_basis{};

  Index place_of(const std::string& name) {
    const auto [entry, is_new] = places.try_emplace(name, std::ssize(names));
    if (is_new) names.push_back(name);
    return entry->second;
  }
};

Credits credits_of(const host::Encoding& encoding) {
  Credits credits;
  for (const host::Term& term : encoding.terms) {
    for (const host::Factor& factor : term) {
      if (credits.of_basis.contains(factor.basis)) continue;
      for (const std::string& name : encoding.columns_of(encoding.bases[factor.basis]))
        credits.of_basis[factor.basis].push_back(credits.place_of(name));
    }
  }
  for (const host::Grouping& grouping : encoding.groupings) credits.place_of(grouping.name());
  return credits;
}

std::span<const double> column_means_of(const ModelState& state) {
  return state.column_means.empty() ? state.scaling.centre : state.column_means;
}

/// The means of a factor's columns in the fit. Empty if it has no term of its own to tell them.
std::vector<double> factor_means(const ModelState& state, const host::Factor& factor) {
  const host::Encoding& encoding = state.encoding;
  const host::Basis& basis = encoding.bases[factor.basis];
  const auto alone = std::ranges::find_if(
      encoding.terms, [&](const host::Term& term) { return term.size() == 1 && term[0].basis == factor.basis; });
  std::vector<double> means = basis.kind == host::BasisKind::levels
                                  ? encoding.variables[basis.inputs[0].variable].shares
                                  : std::vector<double>();
  if (alone != encoding.terms.end()) {
    const size_t first = encoding.first_coefficient(static_cast<size_t>(alone - encoding.terms.begin()));
    means = host::to_std(column_means_of(state).subspan(first, static_cast<size_t>(encoding.width(*alone))));
    if (means.size() < encoding.level_count(basis))
      means.insert(means.begin(), 1 - std::accumulate(means.begin(), means.end(), 0.0));
  }
  if (!means.empty() && encoding.level_count(basis) > 0 && !factor.all_levels) means.erase(means.begin());
  for (double& mean : means) mean -= factor.centre;
  return means;
}

/// `amounts` is rows x names, here and below.
class TermAmounts {
 public:
  TermAmounts(const ModelState& state, const Credits& credits, host::Design& design, host::Matrix& amounts)
      : state_(state),
        credits_(credits),
        design_(design),
        amounts_(amounts),
        features_(design.features().columns()),
        unseen_(design.rows_with_unseen_levels()) {}

  void add_all() {
    size_t first = state_.encoding.intercept ? 1 : 0;
    for (const host::Term& term : state_.encoding.terms) {
      const auto width = static_cast<size_t>(state_.encoding.width(term));
      std::vector<std::vector<double>> means;
      for (const host::Factor& factor : term.size() > 1 ? term : host::Term())
        means.push_back(factor_means(state_, factor));
      if (means.empty() || std::ranges::any_of(means, &std::vector<double>::empty)) {
        add_equally(term, first, width);
      } else {
        add_by_shapley(term, first, width, means);
      }
      first += width;
    }
  }

 private:
  double slope(size_t j) const {
    return state_.sample.weights.dot(state_.sample.column(host::to_index(j))) / state_.scaling.scale[j];
  }

  /// A column less its mean. An unseen level stands for an average one.
  Eigen::ArrayXd departures(const kernels::ColumnBlock& column, double mean,
                            std::span<const host::Factor> factors) const {
    Eigen::ArrayXd values(amounts_.rows());
    for (Index r = 0; r < values.size(); ++r) values[r] = column.at(host::to_size(r)) - mean;
    for (const auto& entry : unseen_) {
      const auto is_unseen = [&](const host::Factor& factor) {
        return std::ranges::count(entry.first, state_.encoding.bases[factor.basis].inputs[0].variable) > 0;
      };
      if (std::ranges::any_of(factors, is_unseen)) values(entry.second).setZero();
    }
    return values;
  }

  void credit(const host::Factor& factor, const Eigen::ArrayXd& part) {
    const std::vector<Index>& places = credits_.of_basis.at(factor.basis);
    for (const Index k : places) amounts_.col(k).array() += part / static_cast<double>(places.size());
  }

  void add_equally(const host::Term& term, size_t first, size_t width) {
    Eigen::ArrayXd part = Eigen::ArrayXd::Zero(amounts_.rows());
    for (size_t j = first; j < first + width; ++j)
      part += slope(j) * departures(features_[j], column_means_of(state_)[j], term);
    for (const host::Factor& factor : term) credit(factor, part / static_cast<double>(term.size()));
  }

  /// Each factor gets what it adds along the straight path from the means to the row, whatever the reference levels.
  void add_by_shapley(const host::Term& term, size_t first, size_t width,
                      const std::vector<std::vector<double>>& means) {
    std::vector<kernels::Rows> blocks(term.size());
    std::vector<std::vector<kernels::ColumnBlock>> columns;
    for (size_t f = 0; f < term.size(); ++f) {
      for (const kernels::ColumnBlock& block : design_.columns_of(term[f])) blocks[f].add(block);
      columns.push_back(blocks[f].columns());
    }
    for (size_t k = 0; k < width; ++k) {
      std::vector<double> starts;
      std::vector<Eigen::ArrayXd> steps;
      for (size_t f = 0, rest = k; f < term.size(); rest /= means[f++].size()) {
        starts.push_back(means[f][rest % means[f].size()]);
        steps.push_back(departures(columns[f][rest % means[f].size()], starts[f], {&term[f], 1}));
      }
      const double own_slope = slope(first + k);
      for (size_t f = 0; f < term.size(); ++f) {
        for (const auto& [along, weight] : kPathNodes) {
          Eigen::ArrayXd part = weight * own_slope * steps[f];
          for (size_t other = 0; other < term.size(); ++other) {
            if (other != f) part *= starts[other] + along * steps[other];
          }
          credit(term[f], part);
        }
      }
    }
  }

  const ModelState& state_;
  const Credits& credits_;
  host::Design& design_;
  host::Matrix& amounts_;
  std::vector<kernels::ColumnBlock> features_;
  std::map<std::vector<size_t>, std::vector<size_t>> unseen_;
};

void add_level_amounts(const ModelState& state, const Credits& credits, host::Design& design, host::Matrix& amounts) {
  const std::vector<host::GroupingPlace> places = host::grouping_places(state.encoding);
  const std::vector<kernels::ColumnBlock> columns = design.effect_columns().columns();
  for (size_t g = 0; g < state.encoding.groupings.size(); ++g) {
    const host::Multilevel& fitted = *state.multilevel;
    const host::GroupingPlace& place = places[g];
    const host::GroupIndex levels = design.levels_of(state.encoding.groupings[g]);
    auto own = amounts.col(credits.places.at(state.encoding.groupings[g].name()));
    for (size_t r = 0; r < levels.of_row.size(); ++r) {
      const Index level = levels.of_row[r];
      for (Index a = 0; a < place.effects && level < place.levels; ++a) {
        const size_t j = host::to_size(place.first_column + a);
        own[host::to_index(r)] += (columns[j].at(r) - fitted.columns.centre[j]) / fitted.columns.scale[j] *
                                  fitted.centre[place.first_effect + level * place.effects + a];
      }
    }
  }
}

}  // namespace

std::vector<Reason> Predictor::explain(const Table& table, size_t count, const PredictOptions& options) const {
  if (count == 0 || count > kMostReasons)
    host::refuse("{} must be from 1 to {}", host::option("explain"), kMostReasons);
  const Credits credits = credits_of(impl_->state.encoding);
  std::vector<Reason> reasons(count);
  for (Reason& reason : reasons) {
    reason = {{.name = "reason",
               .type = ColumnType::text,
               .codes = std::vector<std::int32_t>(table.rows, -1),
               .levels = credits.names},
              std::vector<double>(table.rows, NAN)};
  }
  impl_->for_each_design(table, options, [&](host::Design& design, size_t first) {
    host::Matrix amounts = host::Matrix::Zero(host::to_index(design.row_count()), std::ssize(credits.names));
    TermAmounts(impl_->state, credits, design, amounts).add_all();
    add_level_amounts(impl_->state, credits, design, amounts);
    std::vector<std::int32_t> order(credits.names.size());
    const size_t found = std::min(count, order.size());
    for (size_t r = 0; r < design.row_count(); ++r) {
      if (design.is_blank(r)) continue;
      const auto row = amounts.row(host::to_index(r));
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + host::to_index(found), {},
                                [&](std::int32_t k) { return std::pair(-std::fabs(row[k]), k); });
      for (size_t k = 0; k < found; ++k) {
        reasons[k].column.codes[first + r] = order[k];
        reasons[k].amounts[first + r] = row[order[k]];
      }
    }
  });
  return reasons;
}

}  // namespace logis
