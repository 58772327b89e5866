#include "host/rows/remote_rows.hpp"

#include <algorithm>

#include "host/base/messages.hpp"
#include "host/base/progress.hpp"
#include "host/design/encoding_json.hpp"

namespace logis::host {
namespace {

constexpr size_t kCellsInSample = size_t{1} << 22U;  // of streamed rows, from which Newton's method starts

template <class T>
void add(std::span<T> sums, const std::vector<T>& more) {
  for (size_t i = 0; i < more.size(); ++i) sums[i] += more[i];
}

class RemoteLikelihood final : public kernels::Likelihood {
 public:
  RemoteLikelihood(RemoteRows& rows, size_t width, RowChoice choice)
      : rows_(rows), width_(width), choice_(std::move(choice)) {}

  kernels::Quadratic expand(std::span<const double> point) override {
    return sum_quadratics(Expand{choice_, {point.begin(), point.end()}});
  }
  kernels::Quadratic match_moments(const kernels::Frame& gaussian) override {
    return sum_quadratics(MatchMoments{choice_, gaussian});
  }

  std::vector<double> evaluate(std::span<const double> points) override {
    std::vector<double> values(points.size() / width_);
    sum_into(std::span(values), Evaluate{choice_, {points.begin(), points.end()}});
    return values;
  }

  void set_frame(kernels::Frame frame) override { frame_ = std::move(frame); }

  /// The fit's own backend is the CPU's, so these cells are on the host.
  void remainders(kernels::Cells<const float> draws, kernels::Arithmetic arithmetic,
                  kernels::Cells<double> out) override {
    kernel_ = sum_into(out.span(), SumRemainders{framed(draws), arithmetic}).kernel;
  }

  void gradient_changes(kernels::Cells<const float> draws, kernels::Cells<float> out) override {
    sum_into(out.span(), SumGradientChanges{framed(draws)});
  }

  kernels::Arithmetic supported(kernels::Arithmetic wanted) const override {
    return std::max(wanted, usual_.arithmetic);
  }
  std::string kernel(kernels::Arithmetic /*arithmetic*/) const override {
    return kernel_.empty() ? usual_.kernel : kernel_;
  }
  std::string device() const override { return usual_.device; }

 private:
  FramedDraws framed(kernels::Cells<const float> draws) const {
    return {choice_, frame_, {draws.values, draws.values + draws.size()}};
  }

  template <class Asked>
  kernels::Quadratic sum_quadratics(Asked request) {
    kernels::Quadratic sum{0, std::vector<double>(width_), std::vector<double>(width_ * width_)};
    usual_ = rows_.ask(std::move(request), on_progress, [&](const kernels::Quadratic& part) {
      sum.value += part.value;
      add(std::span(sum.gradient), part.gradient);
      add(std::span(sum.curvature), part.curvature);
    });
    return sum;
  }

  template <class T, class Asked>
  Route sum_into(std::span<T> sums, Asked request) {
    std::ranges::fill(sums, T{0});
    Route route = rows_.ask(std::move(request), on_progress, [&](const std::vector<T>& part) { add(sums, part); });
    usual_.device = route.device;
    return route;
  }

  RemoteRows& rows_;
  size_t width_;
  RowChoice choice_;
  kernels::Frame frame_;
  Route usual_;         ///< With the parts' fastest arithmetic.
  std::string kernel_;  ///< That of the latest remainders.
};

}  // namespace

Route RemoteRows::round_trip(const Request& request, const std::function<void(double)>& progress,
                             const std::function<void(Reply&)>& take) {
  const size_t expected = std::holds_alternative<CountCells>(request) ? 0 : plan_.first_rows.size() - 1;
  size_t replies = 0;
  Route route;
  parts_.ask(to_bytes(plan_, request), needs_, [&](std::string_view bytes) {
    Reply reply = reply_from(bytes);
    if (!reply.gpu_failure.empty() && !std::exchange(plan_.avoids_gpus, true))
      fallback_notice_ = announce_fallback(compute_, reply.gpu_failure);
    if (!reply.route.device.empty()) route = reply.route;
    take(reply);
    ++replies;
    progress(expected == 0 ? 0 : static_cast<double>(replies) / static_cast<double>(expected));
  });
  if (expected > 0 && replies != expected) refuse("the data changed during the fit");
  return route;
}

std::function<void(double)> RemoteRows::reporting(std::string_view stage) const {
  return [this, stage](double done) { report(compute_, stage, done); };
}

TableCellCounts RemoteRows::count_cells(const CountCells& request) {
  while (true) {
    TableCellCounts whole;
    std::vector<size_t> first_rows{0};
    ask(request, reporting("reading the columns' types"), [&](const TableCellCounts& part) {
      whole.merge(part);
      first_rows.push_back(whole.rows);
    });
    plan_.first_rows = first_rows;
    // A column that was numbers in some parts and text in others has lost spellings, and must be read again.
    const std::vector<ColumnNeed> before = needs_;
    for (size_t k = 0; k < whole.columns.size(); ++k) {
      if (whole.columns[k].mixed) needs_[find_column(parts_.names, request.columns[k])] = ColumnNeed::text;
    }
    if (needs_ == before) return whole;
  }
}

ValueSummary RemoteRows::summarise_values(const SummariseValues& request) {
  ValueSummary whole;
  std::vector<size_t> first_used_rows{0};
  ask(request, reporting("counting levels"), [&](const ValueSummary& part) {
    whole.merge(part);
    first_used_rows.push_back(whole.rows);
  });
  plan_.first_used_rows = first_used_rows;
  return whole;
}

RowSource& RemoteRows::encode(const Encoding& encoding) {
  plan_.encoding = dump(encoding_to_json(encoding));
  return *this;
}

int RemoteRows::start(const Compute& /*compute*/, const Work& work) {
  plan_.work = work;
  plan_.scales = {};
  plan_.avoids_gpus |= std::exchange(has_started_, true);  // only a GPU's failure makes a fit begin again
  return kCpu;
}

CheckedRows RemoteRows::check(const Encoding& /*encoding*/) {
  CheckedRows whole;
  ask(CheckRows{}, reporting("scaling the columns"), [&](const CheckedRows& part) {
    whole.statistics.merge(part.statistics);
    whole.gaps += part.gaps;
  });
  return whole;
}

kernels::ColumnStatistics RemoteRows::column_statistics(const std::vector<size_t>& columns,
                                                        std::span<const kernels::Clip> clips) {
  kernels::ColumnStatistics whole;
  ask(SumColumns{columns, {clips.begin(), clips.end()}}, reporting("scaling the columns"),
      [&](const kernels::ColumnStatistics& part) { whole.merge(part); });
  return whole;
}

FetchedRows RemoteRows::fetch(const std::vector<size_t>& columns, size_t step) {
  FetchedRows all{columns.empty() ? plan_.scales.scale.size() : columns.size()};
  ask(FetchRows{columns, step}, reporting("sampling rows"), [&](const FetchedRows& part) {
    append(all.features, part.features);
    append(all.observations, part.observations);
  });
  return all;
}

std::unique_ptr<kernels::Likelihood> RemoteRows::likelihood(kernels::Backend& backend, size_t step) {
  constexpr size_t kObservationCells = sizeof(kernels::Observation) / sizeof(double);
  const size_t width = plan_.scales.scale.size();
  if (step == 1 || !parts_.streamed) return std::make_unique<RemoteLikelihood>(*this, width, RowChoice{step});
  sample_ = fetch({}, std::max(step, count() * (width + kObservationCells) / kCellsInSample) | 1U);
  return backend.likelihood(sample_.view());
}

kernels::ThinnedRows RemoteRows::thin(const kernels::Frame& frame, const kernels::ThinningGoal& goal, int /*threads*/) {
  kernels::ThinnedRows all;
  ask(ThinRows{frame, goal, parts_.streamed}, reporting("thinning the rows"),
      [&](const kernels::ThinnedRows& part) { all.merge(part); });
  return all;
}

std::unique_ptr<kernels::Likelihood> RemoteRows::likelihood_of_kept(const kernels::Frame& frame,
                                                                    const kernels::ThinningGoal& goal) {
  return std::make_unique<RemoteLikelihood>(*this, plan_.scales.scale.size(), RowChoice{1, ThinRows{frame, goal}});
}

Loo RemoteRows::leave_one_out(kernels::Backend& /*backend*/, const kernels::DrawSet& draws, double pareto_k_limit) {
  Loo all;
  ask(LeaveEachRowOut{draws, {draws.draws.begin(), draws.draws.end()}, pareto_k_limit},
      reporting("leaving each row out"), [&](const Loo& part) {
        all.effective_parameters += part.effective_parameters;
        append(all.high_k_rows, part.high_k_rows);
        append(all.pointwise, part.pointwise);
        append(all.pareto_k, part.pareto_k);
        append(all.weights, part.weights);
        all.order_sums.resize(part.order_sums.size());
        std::ranges::transform(all.order_sums, part.order_sums, all.order_sums.begin(), std::plus());
      });
  return all;
}

}  // namespace logis::host
