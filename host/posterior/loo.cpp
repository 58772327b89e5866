#include "host/posterior/loo.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/base/messages.hpp"
#include "host/inference/weights.hpp"
#include "host/posterior/draw_set.hpp"

namespace logis::host {

SumWithError sum_over_rows(const Vector& values, std::span<const double> weights) {
  const Vector frequencies = weights.empty() ? Vector::Ones(values.size()) : to_vector(weights);
  const double count = frequencies.sum();
  const double sum = frequencies.dot(values);
  const double squares = frequencies.dot((values.array() - sum / count).square().matrix());
  return {sum, std::sqrt(squares * count / std::max(count - 1, count / 2))};
}

void add_loo(RowSource& rows, kernels::Backend& backend, const Compute& compute, ModelState& state) {
  Summary& summary = state.summary;
  constexpr size_t kRowsShown = 10;
  const double limit = pareto_k_limit(to_size(state.sample.count()));
  Loo& loo = summary.loo.emplace(rows.leave_one_out(backend, PreparedDraws(state, compute).set(), limit));
  const SumWithError total = sum_over_rows(to_vector(loo.pointwise), loo.weights);
  loo.elpd = total.sum;
  loo.se = total.se;
  loo.pareto_k_limit = limit;

  const std::span<const size_t> high = loo.high_k_rows;
  if (high.empty()) return;
  summary.notices.push_back(
      notice(NoticeCode::loo_optimistic, "LOO is optimistic for {} with Pareto k over {:.2f}: {}{}{}",
             count_of(high.size(), "row"), limit, fmt::join(high.first(std::min(high.size(), kRowsShown)), ", "),
             high.size() > kRowsShown ? ", ..." : "",
             summary.groupings.empty()
                 ? ""
                 : "; a row that holds most of what is known of its level cannot be left out in this way"));
}

}  // namespace logis::host
