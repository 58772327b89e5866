// Every kernel of a GPU against the CPU, on made-up data. Unlike the checks that go with each job, it compares every
// value.

#include "host/base/algebra.hpp"
#include "host/base/devices.hpp"
#include "host/base/messages.hpp"
#include "host/multilevel/quadrature.hpp"
#include "kernels/cpu/draws.hpp"
#include "logis/devices.hpp"
#include "logis/fit.hpp"

namespace logis {
namespace {

using namespace host;
using kernels::Arithmetic;
using kernels::Backend;
using Results = std::vector<double>;

// No multiple of any tile's size.
constexpr size_t kRows = 601;
constexpr size_t kDraws = 101;
constexpr size_t kWidth = 9;
constexpr std::array<size_t, 6> kFusedWidths{9, 41, 71, 101, 151, 211};  // one for each form of that kernel

constexpr double kDoubleLimit = 1e-8;
constexpr double kFloatLimit = 1e-3;
constexpr double kHalfLimit = 5e-3;
constexpr double kSamplingLimit = 0.3;  // in posterior sds; rounding sends two runs of SMC apart

Batch normals(size_t rows, size_t columns, std::uint32_t stream) {
  Batch values(rows, columns);
  kernels::cpu::HostDraws().normals({1, stream}, cells_of(values));
  return values;
}

/// Half of the rows are short, so that both the series and the formula for large changes are used.
struct Example {
  explicit Example(size_t width) : x(normals(kRows, width, 0)), draws(normals(kDraws, width, 1)) {
    const double unit = 1 / std::sqrt(static_cast<double>(width));
    x.topRows(kRows / 2) *= static_cast<float>(unit / 4);
    const Vector centre = unit * normals(width, 1, 2).cast<double>();
    y = ((x.cast<double>() * centre + normals(kRows, 1, 3).cast<double>()).array() > 0).cast<double>();
    const Matrix factor =
        unit * (Matrix::Identity(x.cols(), x.cols()) + unit / 4 * normals(width, width, 4).cast<double>()) / 2;
    frame = {to_std(span_of(centre)), to_std(span_of(Matrix(factor.triangularView<Eigen::Upper>())))};
    rows.add({x.data(), kernels::Element::float32, 1, x.rows(), width});
    rows.outcome.successes.values = y.data();
  }

  std::unique_ptr<kernels::Likelihood> likelihood(Backend& backend) const {
    auto made = backend.likelihood(rows);
    made->set_frame(frame);
    return made;
  }

  std::unique_ptr<kernels::Scorer> scorer(Backend& backend, Arithmetic arithmetic, size_t sides = 2,
                                          kernels::Cells<const float> effects = {nullptr, 0, 0}) const {
    const size_t count = sides * kDraws;
    return backend.scorer({frame, kDraws, count, draws.rowwise().norm().maxCoeff() * 1.001, span_of(draws),
                           Results(count, 1 / static_cast<double>(count)), arithmetic, effects});
  }

  Batch x, draws;
  Vector y;
  kernels::Frame frame;
  kernels::Rows rows{.count = kRows};
};

template <class Values>
Results joined(Results first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Results flattened(const kernels::Quadratic& sums) {
  return joined(joined({sums.value}, sums.gradient), sums.curvature);
}

Results column_statistics(Backend& backend, const Example& data) {
  Results values;
  for (const kernels::ColumnSums& column : backend.column_statistics(backend.place(data.rows), {}).columns)
    values.insert(values.end(), {column.weight, column.mean, column.squares, column.min, column.max});
  return values;
}

Results random_draws(Backend& backend, const Example& /*data*/) {
  const kernels::Draws draws = backend.draws().make<float>(kDraws, kWidth);
  backend.draws().normals({2}, draws);
  return joined({}, backend.draws().download(draws));
}

Results remainders(Backend& backend, const Example& data, Arithmetic arithmetic) {
  const kernels::Values out = backend.draws().make<double>(kDraws, 2);
  data.likelihood(backend)->remainders(backend.draws().upload(span_of(data.draws), kDraws), arithmetic, out);
  return backend.draws().download(out);
}

Results gradients(Backend& backend, const Example& data) {
  const kernels::Draws out = backend.draws().make<float>(kDraws, kWidth);
  data.likelihood(backend)->gradient_changes(backend.draws().upload(span_of(data.draws), kDraws), out);
  return joined({}, backend.draws().download(out));
}

Results scores(Backend& backend, const Example& data, Arithmetic arithmetic) {
  Results values(4 * kRows);
  for (const size_t sides : {1, 2}) {
    double* mean = &values[2 * (sides - 1) * kRows];
    data.scorer(backend, arithmetic, sides)->score(data.rows, {mean, mean + kRows});
  }
  return values;
}

Results intervals(Backend& backend, const Example& data) {
  Results values(5 * kRows);
  const auto column = [&](size_t k) { return &values[k * kRows]; };
  data.scorer(backend, Arithmetic::float64)->score(data.rows, {column(0), column(1), column(2), column(3), column(4)});
  return values;
}

Results totals(Backend& backend, const Example& data) {
  Results values(4 * kDraws);
  std::vector<std::int32_t> groups(kRows);
  for (size_t r = 0; r < kRows; ++r) groups[r] = static_cast<std::int32_t>(r % 3) - 1;
  const std::array sums{values.data(), &values[2 * kDraws]};
  data.scorer(backend, Arithmetic::float32)->add_totals(data.rows, groups.data(), sums.data());
  return values;
}

Results left_out(Backend& backend, const Example& data) {
  std::vector<kernels::LeftOut> rows(kRows);
  data.scorer(backend, Arithmetic::float64)->leave_one_out(data.rows, rows.data());
  Results values;
  for (const kernels::LeftOut& row : rows)
    values.insert(values.end(), {row.elpd, row.log_predictive_density, row.pareto_k});
  return values;
}

/// The example's columns serve as features, and then as the multipliers of a slot and of the level's effects.
Results level_sums(Backend& backend, const Example& data, size_t effects, bool is_plain, bool in_double) {
  constexpr size_t kFeatures = 3;
  constexpr size_t kSlotLevels = 5;
  constexpr size_t kRowsInLevel = 7;
  kernels::GroupedRows rows{{kFeatures, 1, effects, kFeatures + kSlotLevels, is_plain}};
  for (size_t r = 0; r < kRows; ++r) {
    if (r % kRowsInLevel == 0) rows.starts.push_back(r);
    for (size_t j = 0; j < kFeatures + 1 + effects; ++j)
      rows.cells.push_back(is_plain && j > kFeatures ? 1 : data.x(to_index(r), to_index(j)));
    rows.cells.insert(rows.cells.end(),
                      {data.y[to_index(r)], 1 - data.y[to_index(r)], 0, 0.2, data.y[to_index(r)] - 0.5});
    rows.slots.push_back(static_cast<std::int32_t>(kFeatures + r % kSlotLevels));
  }
  rows.starts.push_back(kRows);
  const Matrix points = normals(kDraws, rows.layout.point_size(), 5).cast<double>() / 2;
  Matrix found(kDraws, points.cols() + 1);
  backend.grouped_likelihood(rows)->evaluate(cells_of(points), integration_rule(effects, 0).value(), in_double,
                                             cells_of(found).column(0),
                                             cells_of(found).column(1, to_size(points.cols())));
  return to_std(span_of(found));
}

Results varying_scores(Backend& backend, const Example& data) {
  const Batch effects = normals(kDraws, kWidth, 6);
  const Results bounds(kRows, effects.cwiseAbs().maxCoeff());
  std::vector<kernels::VaryingTerm> terms;
  for (size_t r = 0; r < kRows; ++r)
    terms.push_back({static_cast<std::uint32_t>(r % (kWidth + 2)), r % 2 == 0 ? 1 : -0.5F});
  kernels::Rows rows = data.rows;
  rows.varying = {1, terms.data(), bounds.data(), cells_of(effects).column(1, 2)};
  Results values(2 * kRows);
  data.scorer(backend, Arithmetic::float32, 1, cells_of(effects))->score(rows, {values.data(), &values[kRows]});
  return values;
}

/// NaN if either has one.
double relative_difference(const Results& found, const Results& expected) {
  return (to_vector(found) - to_vector(expected)).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() /
         to_vector(expected).cwiseAbs().maxCoeff();
}

/// Whole fits run the samplers' steps. Two equal columns leave a flat direction, for a heavy-tailed prior to stretch.
double fit_difference(const std::string& device, Method method, PriorFamily family) {
  const Example data(2);
  const size_t rows = method == Method::prior ? 5 : 60;
  Batch x(rows, 3);
  x << data.x.bottomRows(to_index(rows)), data.x.col(1).tail(to_index(rows));
  const auto coefficients_on = [&](const std::string& where) {
    return fit({MatrixView::column_major(x.data(), rows, 3), {&data.y[to_index(kRows - rows)], rows}},
               {.prior = {family}, .method = method, .draws = 1024, .compute = {where}})
        .summary()
        .coefficients;
  };
  const std::vector<Coefficient> found = coefficients_on(device);
  const std::vector<Coefficient> expected = coefficients_on("cpu");
  Vector differences(found.size());
  for (size_t j = 0; j < found.size(); ++j)
    differences[to_index(j)] = (found[j].mean - expected[j].mean) / expected[j].sd;
  return differences.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace

std::vector<KernelCheck> check_gpu(const std::string& name) {
  const int device = choose_device({name}, {});
  if (device == kCpu) refuse("{} is not a GPU", quote(name));
  std::vector<KernelCheck> checks;
  const auto add = [&](std::string label, double limit, const std::function<double()>& difference) {
    try {
      checks.push_back({label, difference(), limit});
    } catch (const Error& error) {
      checks.push_back({std::move(label), NAN, limit, error.what()});
    }
  };
  const auto compare = [&](std::string label, double limit, const std::function<Results(Backend&, const Example&)>& run,
                           size_t width = kWidth, Kernel kernel = Kernel::gemm) {
    add(std::move(label), limit, [&] {
      const Example data(width);
      return relative_difference(run(*make_backend({.kernel = kernel}, device), data),
                                 run(*make_backend({}, kCpu), data));
    });
  };
  const auto compare_pairs = [&](std::string_view route, double limit, Arithmetic arithmetic, size_t width,
                                 Kernel kernel) {
    for (const auto& [label, run] : {std::pair{"log weights", &remainders}, {"scores", &scores}}) {
      compare(
          fmt::format("{}, {}", label, route), limit,
          [&, run = run](Backend& backend, const Example& data) { return run(backend, data, arithmetic); }, width,
          kernel);
    }
  };

  compare("upload and column statistics", kDoubleLimit, column_statistics);
  compare("Newton's sums", kDoubleLimit, [](Backend& backend, const Example& data) {
    return flattened(data.likelihood(backend)->expand(data.frame.centre));
  });
  compare("expectation propagation's sums", kDoubleLimit, [](Backend& backend, const Example& data) {
    return flattened(data.likelihood(backend)->match_moments(data.frame));
  });
  compare("log-likelihoods", kDoubleLimit,
          [](Backend& backend, const Example& data) { return data.likelihood(backend)->evaluate(data.frame.factor); });
  compare("random draws", kFloatLimit, random_draws);
  for (const size_t width : kFusedWidths)
    compare_pairs(fmt::format("fused, {} coefficients", width), kHalfLimit, Arithmetic::mixed, width, Kernel::fused);
  compare_pairs("cuBLAS, mixed", kHalfLimit, Arithmetic::mixed, kWidth, Kernel::gemm);
  compare_pairs("cuBLAS, single", kFloatLimit, Arithmetic::float32, kWidth, Kernel::gemm);
  compare_pairs("cuBLAS, double", kDoubleLimit, Arithmetic::float64, kWidth, Kernel::gemm);
  compare("gradients", kFloatLimit, gradients);
  compare("intervals", kFloatLimit, intervals);
  compare("totals", kFloatLimit, totals);
  compare("leave-one-out", kDoubleLimit, left_out);
  const auto compare_levels = [&](const std::string& route, size_t effects, bool is_plain, bool in_double) {
    compare(
        "grouped rows, " + route, in_double ? kDoubleLimit : kFloatLimit,
        [=](Backend& backend, const Example& data) { return level_sums(backend, data, effects, is_plain, in_double); });
  };
  compare_levels("intercepts", 1, true, false);
  for (size_t effects = 0; effects <= kernels::kMostIntegratedEffects; ++effects)
    compare_levels(count_of(effects, "effect"), effects, false, false);
  compare_levels("double", 2, false, true);
  compare("scores with varying effects", kFloatLimit, varying_scores);
  add("importance sampling", kSamplingLimit,
      [&] { return fit_difference(name, Method::importance_sampling, PriorFamily::normal); });
  add("sampling from the prior", kSamplingLimit,
      [&] { return fit_difference(name, Method::prior, PriorFamily::laplace); });
  add("sequential Monte Carlo", kSamplingLimit,
      [&] { return fit_difference(name, Method::smc, PriorFamily::student_t); });
  return checks;
}

}  // namespace logis
