#include "host/parts/remote_rows.hpp"

#include <algorithm>

#include "host/machine.hpp"
#include "host/messages.hpp"
#include "host/posterior/json.hpp"

namespace logis::host {
namespace {

constexpr size_t kCellsInSample = size_t{1} << 22U;

template <class T, class More>
void add(std::span<T> sums, const More& more) {
  for (size_t i = 0; i < more.size(); ++i) sums[i] += more[i];
}

std::vector<float> copy_of(kernels::Cells<const float> draws) { return {draws.values, draws.values + draws.size()}; }

class RemoteLikelihood final : public kernels::Likelihood {
 public:
  RemoteLikelihood(RemoteRows& rows, size_t width, size_t step) : rows_(rows), width_(width), step_(step) {}

  kernels::Quadratic expand(std::span<const double> point) override {
    return quadratic({.task = Request::expand, .points = to_std(point)});
  }
  kernels::Quadratic match_moments(const kernels::Frame& gaussian) override {
    return quadratic({.task = Request::match_moments, .frame = gaussian});
  }

  std::vector<double> evaluate(std::span<const double> points) override {
    std::vector<double> values(points.size() / width_);
    ask({.task = Request::evaluate, .points = to_std(points)},
        [&](Reply& reply) { add(std::span(values), reply.sums); });
    return values;
  }

  void set_frame(kernels::Frame frame) override { frame_ = std::move(frame); }

  /// The fit's own backend is the CPU's, so these cells are on the host.
  void remainders(kernels::Cells<const float> draws, kernels::Arithmetic arithmetic,
                  kernels::Cells<double> out) override {
    std::ranges::fill(out.span(), 0);
    ask({.task = Request::remainders, .frame = frame_, .draws = copy_of(draws), .arithmetic = arithmetic},
        [&](Reply& reply) { add(out.span(), reply.sums); });
  }

  void gradient_changes(kernels::Cells<const float> draws, kernels::Cells<float> out) override {
    std::ranges::fill(out.span(), 0.F);
    ask({.task = Request::gradient_changes, .frame = frame_, .draws = copy_of(draws)},
        [&](Reply& reply) { add(out.span(), reply.gradients); });
  }

  kernels::Arithmetic supported(kernels::Arithmetic wanted) const override { return std::max(wanted, fastest_); }
  std::string kernel(kernels::Arithmetic /*arithmetic*/) const override { return kernel_; }
  std::string device() const override { return device_; }

 private:
  kernels::Quadratic quadratic(Request request) {
    kernels::Quadratic sum{0, std::vector<double>(width_), std::vector<double>(width_ * width_)};
    ask(std::move(request), [&](Reply& reply) {
      sum.value += reply.quadratic.value;
      add(std::span(sum.gradient), reply.quadratic.gradient);
      add(std::span(sum.curvature), reply.quadratic.curvature);
    });
    return sum;
  }

  void ask(Request request, const std::function<void(Reply&)>& take) {
    request.step = step_;
    const auto note_route = [&](Reply& reply) {
      take(reply);
      if (reply.device.empty()) return;  // the part has no rows
      device_ = reply.device;
      if (request.task == Request::remainders || kernel_.empty()) kernel_ = reply.kernel;
      if (request.task == Request::expand) fastest_ = reply.arithmetic;
    };
    rows_.ask(request, note_route, on_progress);
  }

  RemoteRows& rows_;
  size_t width_;
  size_t step_;
  kernels::Frame frame_;
  std::string device_;
  std::string kernel_;
  kernels::Arithmetic fastest_ = kernels::Arithmetic::mixed;
};

}  // namespace

RemoteRows::RemoteRows(const Parts& parts, const TableOptions& columns, const Compute& compute)
    : parts_(parts), compute_(compute), needs_(column_needs(columns, parts.names)) {}

void RemoteRows::ask(const Request& request, const std::function<void(Reply&)>& take,
                     const std::function<void(double)>& progress) {
  const size_t expected = request.task == Request::profile ? 0 : plan_.first_rows.size() - 1;
  size_t replies = 0;
  parts_.ask(encode(plan_, request), needs_, [&](std::string_view bytes) {
    Reply reply = decode_reply(bytes);
    if (!reply.gpu_failure.empty() && !std::exchange(plan_.avoids_gpus, true))
      fallback_notice_ = announce_fallback(compute_, reply.gpu_failure);
    take(reply);
    ++replies;
    progress(expected == 0 ? 0 : static_cast<double>(replies) / static_cast<double>(expected));
  });
  if (expected > 0 && replies != expected) refuse("the data changed during the fit");
}

void RemoteRows::ask(const Request& request, std::string_view stage, const std::function<void(Reply&)>& take) {
  ask(request, take, [&](double done) { report(compute_, stage, done); });
}

TablePasses RemoteRows::passes() {
  const auto profile = [this](const ProfileRequest& request) {
    while (true) {
      TableProfile whole;
      std::vector<size_t> first_rows{0};
      ask({.task = Request::profile, .profiling = request}, "reading the columns' types", [&](Reply& reply) {
        whole.merge(reply.profile);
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
  };
  const auto census = [this](const RowFilter& filter, const CensusRequest& request) {
    plan_.filter = filter;
    Census whole;
    std::vector<size_t> first_used_rows{0};
    ask({.task = Request::census, .counting = request}, "counting levels", [&](Reply& reply) {
      whole.merge(reply.census);
      first_used_rows.push_back(whole.rows);
    });
    plan_.first_used_rows = first_used_rows;
    return whole;
  };
  return {parts_.names, profile, census};
}

CheckedSurvey RemoteRows::check(const Encoding& encoding) {
  plan_.encoding = dump(encoding_to_json(encoding));
  CheckedSurvey whole;
  ask({.task = Request::check}, "scaling the columns", [&](Reply& reply) {
    whole.merge(reply.survey);
    whole.gaps += reply.survey.gaps;
  });
  return whole;
}

kernels::Survey RemoteRows::survey(const std::vector<size_t>& columns, std::span<const kernels::Clip> clips) {
  kernels::Survey whole;
  ask({.task = Request::survey, .columns = columns, .clips = {clips.begin(), clips.end()}}, "scaling the columns",
      [&](Reply& reply) { whole.merge(reply.survey); });
  return whole;
}

FetchedRows RemoteRows::fetch(const std::vector<size_t>& columns, size_t step) {
  FetchedRows all{columns.empty() ? plan_.scaling.scale.size() : columns.size()};
  ask({.task = Request::fetch, .columns = columns, .step = step}, "sampling rows", [&](Reply& reply) {
    append(all.features, reply.rows.features);
    append(all.observations, reply.rows.observations);
  });
  return all;
}

std::unique_ptr<kernels::Likelihood> RemoteRows::likelihood(kernels::Backend& backend, size_t step) {
  const size_t width = plan_.scaling.scale.size();
  if (step == 1 || !parts_.streamed) return std::make_unique<RemoteLikelihood>(*this, width, step);
  sample_ = fetch({}, std::max(step, count() * (width + 4) / kCellsInSample) | 1U);
  return backend.likelihood(sample_.view());
}

Loo RemoteRows::leave_each_out(kernels::Backend& /*backend*/, const Sample& sample) {
  const std::span<const float> draws = span_of(sample.deviations);
  Loo all;
  ask({.task = Request::leave_each_out,
       .frame = {to_std(span_of(sample.centre))},
       .points = to_std(span_of(sample.weights)),
       .draws = {draws.begin(), draws.end()}},
      "leaving each row out", [&](Reply& reply) {
        all.effective_parameters += reply.loo.effective_parameters;
        append(all.high_k_rows, reply.loo.high_k_rows);
        append(all.pointwise, reply.loo.pointwise);
        append(all.pareto_k, reply.loo.pareto_k);
        append(all.weights, reply.loo.weights);
      });
  return all;
}

}  // namespace logis::host
