// The columns behind a score: each term's part of the posterior mean logit, less that of the fit's average row.
#include <numeric>

#include "host/base/messages.hpp"
#include "host/posterior/scoring.hpp"

namespace logis {
namespace {

using host::Index;

/// What the terms and groupings are credited to. A product's part is shared equally among its columns.
struct Credits {
  std::vector<std::string> names;
  std::vector<std::vector<Index>> of_term;

  Index place_of(const std::string& name) {
    const auto [entry, is_new] = places.try_emplace(name, std::ssize(names));
    if (is_new) names.push_back(name);
    return entry->second;
  }

  std::map<std::string, Index> places{};
};

Credits credits_of(const host::Encoding& encoding) {
  Credits credits;
  for (const host::Term& term : encoding.terms) {
    std::set<Index> own;
    for (const host::Factor& factor : term) {
      for (const std::string& name : encoding.columns_of(encoding.bases[factor.basis]))
        own.insert(credits.place_of(name));
    }
    credits.of_term.emplace_back(own.begin(), own.end());
  }
  for (const host::Grouping& grouping : encoding.groupings) credits.place_of(grouping.name());
  return credits;
}

/// `amounts` is rows x names, here and below. An unseen level stands for an average one, so its terms add nothing.
void add_term_amounts(const ModelState& state, const Credits& credits, host::Design& design, host::Matrix& amounts) {
  const host::Encoding& encoding = state.encoding;
  const std::vector<kernels::ColumnBlock> columns = design.features().columns();
  const auto unseen = design.rows_with_unseen_levels();
  const std::vector<double>& means = state.column_means.empty() ? state.scaling.centre : state.column_means;
  host::Vector part(amounts.rows());
  for (size_t t = 0, j = encoding.intercept ? 1 : 0; t < encoding.terms.size(); ++t) {
    const host::Term& term = encoding.terms[t];
    part.setZero();
    for (const size_t end = j + static_cast<size_t>(encoding.width(term)); j < end; ++j) {
      const double slope = state.sample.weights.dot(state.sample.column(host::to_index(j))) / state.scaling.scale[j];
      for (Index r = 0; r < part.size(); ++r) part[r] += slope * (columns[j].at(host::to_size(r)) - means[j]);
    }
    for (const auto& entry : unseen) {
      const auto is_unseen = [&](const host::Factor& factor) {
        return std::ranges::count(entry.first, encoding.bases[factor.basis].inputs[0].variable) > 0;
      };
      if (std::ranges::any_of(term, is_unseen)) part(entry.second).setZero();
    }
    for (const Index k : credits.of_term[t]) amounts.col(k) += part / credits.of_term[t].size();
  }
}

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
    add_term_amounts(impl_->state, credits, design, amounts);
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
