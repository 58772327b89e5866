#include "cli/report/data_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/report/plot.hpp"

namespace logis::cli {
namespace {

constexpr size_t kCurvePoints = 100;
constexpr size_t kSurfaceCells = 40;
constexpr size_t kMostDots = 400;

/// A column's range in the rows that were scored.
Axis axis_of(const Column& column, const Predictions& predictions) {
  Axis axis{column.name + (column.type == ColumnType::date ? " (days since 1970)" : ""), HUGE_VAL, -HUGE_VAL};
  for (size_t r = 0; r < column.numbers.size(); ++r) {
    if (std::isnan(predictions.p[r])) continue;
    axis.low = std::fmin(axis.low, column.numbers[r]);
    axis.high = std::fmax(axis.high, column.numbers[r]);
  }
  return axis;
}

double at_share(const Axis& axis, size_t step, size_t steps) {
  return std::lerp(axis.low, axis.high, static_cast<double>(step) / static_cast<double>(steps));
}

Predictions predict_at(const Model& model, const Predictor& predictor, std::vector<Column> columns,
                       std::optional<double> interval = {}) {
  const size_t rows = columns[0].numbers.size();
  if (!model.offset_column().empty())
    columns.push_back({model.offset_column(), ColumnType::number, std::vector<double>(rows)});
  for (Column& column : columns) column = model.as_written(std::move(column));
  return predictor.predict(Table{rows, std::move(columns)}, {interval});
}

/// Calls `draw(row, share of successes)` for an even sample of the rows that have an outcome.
template <class Draw>
void for_some_rows(const Predictions& predictions, const Draw& draw) {
  const size_t step = predictions.successes.size() / kMostDots + 1;
  for (size_t r = 0; r < predictions.successes.size(); r += step) {
    const double trials = predictions.successes[r] + predictions.failures[r];
    if (trials > 0) draw(r, predictions.successes[r] / trials);
  }
}

std::string curves(const Model& model, const Predictor& predictor, const Column& x, const Column* groups,
                   const Predictions& predictions, double interval) {
  const Axis axis = axis_of(x, predictions);
  Plot plot(axis, {"probability", -0.03, 1.03}, 640, 360);
  Column grid{x.name, x.type};
  for (size_t i = 0; i <= kCurvePoints; ++i) grid.numbers.push_back(at_share(axis, i, kCurvePoints));
  for_some_rows(predictions, [&](size_t r, double share) { plot.dot(x.numbers[r], share, kGrey, 1.5); });
  for (size_t k = 0; k < (groups != nullptr ? groups->levels.size() : 1); ++k) {
    std::vector<Column> columns{grid};
    if (groups != nullptr) {
      columns.push_back(
          {groups->name, ColumnType::text, {}, std::vector<std::int32_t>(kCurvePoints + 1), {groups->levels[k]}});
      plot.key(groups->name + " = " + groups->levels[k], kColours[k]);
    }
    const Predictions curve = predict_at(model, predictor, columns, interval);
    plot.band(grid.numbers, curve.lower, curve.upper, kColours[k]);
    plot.line(grid.numbers, curve.p, kColours[k]);
  }
  return fmt::format("<p>The predictive probability, with its central {:.6g}% interval.</p>", 100 * interval) +
         plot.svg("The predictive curve");
}

/// From white at zero to a colour at one.
std::string tint(double strength, std::array<int, 3> colour) {
  const auto channel = [&](size_t c) {
    return static_cast<int>(std::lerp(255, colour.at(c), std::clamp(strength, 0.0, 1.0)));
  };
  return std::isnan(strength) ? "none" : fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

std::string surface(const Model& model, const Predictor& predictor, const Column& x, const Column& y,
                    const Predictions& predictions) {
  const Axis across = axis_of(x, predictions);
  const Axis up = axis_of(y, predictions);
  std::vector<Column> grid{{x.name, x.type}, {y.name, y.type}};
  for (size_t i = 0; i < kSurfaceCells * kSurfaceCells; ++i) {
    grid[0].numbers.push_back(at_share(across, 2 * (i % kSurfaceCells) + 1, 2 * kSurfaceCells));
    grid[1].numbers.push_back(at_share(up, 2 * (i / kSurfaceCells) + 1, 2 * kSurfaceCells));
  }
  const Predictions cells = predict_at(model, predictor, grid);
  const double largest_sd =
      std::accumulate(cells.sd.begin(), cells.sd.end(), 0.0, [](double a, double b) { return std::fmax(a, b); });
  std::array plots{Plot(across, up, 460, 400), Plot(across, up, 460, 400)};
  for (size_t i = 0; i < cells.p.size(); ++i) {
    const std::array colours{
        tint(std::fabs(2 * cells.p[i] - 1), cells.p[i] > 0.5 ? std::array{230, 130, 50} : std::array{70, 150, 210}),
        tint(cells.sd[i] / largest_sd, {130, 80, 170})};
    for (size_t k = 0; k < 2; ++k) {
      plots.at(k).cell(at_share(across, i % kSurfaceCells, kSurfaceCells),
                       at_share(across, i % kSurfaceCells + 1, kSurfaceCells),
                       at_share(up, i / kSurfaceCells, kSurfaceCells),
                       at_share(up, i / kSurfaceCells + 1, kSurfaceCells), colours.at(k));
    }
  }
  for_some_rows(predictions,
                [&](size_t r, double share) { plots[0].dot(x.numbers[r], y.numbers[r], "#222", 2, share < 0.5); });
  return fmt::format(
      "<p>First the predictive probability, from blue at 0 through white to orange at 1; filled dots are positive "
      "rows. "
      "Then its posterior sd, from white at 0 to purple at {:.2g}.</p>{}{}",
      largest_sd, plots[0].svg("The predictive surface"), plots[1].svg("The sd of the predictive surface"));
}

}  // namespace

std::string calibration_section(const Predictions& predictions) {
  Metrics metrics;
  metrics.add(predictions);
  if (metrics.count() == 0) return {};
  std::vector<size_t> order(predictions.p.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t r) { return std::isnan(predictions.p[r]); });
  std::ranges::sort(order, {}, [&](size_t r) { return predictions.p[r]; });

  std::vector<std::array<double, 3>> bins(1);  // trials, expected and seen successes
  const double bin_size = metrics.count() / std::clamp(std::floor(metrics.count() / 20), 1.0, 10.0);
  double so_far = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    const size_t r = order[i];
    const double trials = predictions.successes[r] + predictions.failures[r];
    // Rows of one probability stay together, or their order in the file would show.
    if (trials > 0 && so_far >= bin_size * static_cast<double>(bins.size()) &&
        predictions.p[r] > predictions.p[order[i - 1]])
      bins.emplace_back();
    bins.back() = {bins.back()[0] + trials, bins.back()[1] + trials * predictions.p[r],
                   bins.back()[2] + predictions.successes[r]};
    so_far += trials;
  }
  const double top = std::min(1.0, 1.4 * std::max(bins.back()[1], bins.back()[2]) / bins.back()[0]);
  Plot plot({"mean predicted probability", 0, top}, {"share of positive outcomes", 0, top}, 420, 380);
  plot.line(std::array{0.0, 1.0}, std::array{0.0, 1.0}, kGrey, true);
  for (const auto& [trials, expected, seen] : bins) {
    constexpr double kZ = 1.645;  // Wilson's 90% interval
    const double centre = (seen + kZ * kZ / 2) / (trials + kZ * kZ);
    const double half = kZ * std::sqrt(seen * (trials - seen) / trials + kZ * kZ / 4) / (trials + kZ * kZ);
    plot.line(std::array{expected / trials, expected / trials}, std::array{centre - half, centre + half}, kColours[0]);
    plot.dot(expected / trials, seen / trials, kColours[0]);
  }
  return fmt::format(
      "<h2>Calibration</h2><p>{:.10g} outcomes, grouped by prediction, with 90% intervals. Log loss {:.4g}, Brier "
      "score {:.4g}, "
      "accuracy {:.3f}. On the training rows these flatter the model.</p>{}",
      metrics.count(), metrics.log_loss(), metrics.brier(), metrics.accuracy(), plot.svg("The calibration curve"));
}

std::string predictive_section(const Model& model, const Predictor& predictor, const Table& table,
                               const Predictions& predictions, double interval) {
  std::vector<std::string> names = model.columns();
  std::erase(names, model.offset_column());
  if (names.empty() || names.size() > 2 || names != model.term_columns() || !model.summary().groupings.empty())
    return {};
  std::vector<Column> numeric;
  std::optional<Column> groups;
  for (const std::string& name : names) {
    Column values = model.values_of(table, name);
    if (values.type == ColumnType::boolean) values = {name, ColumnType::text, {}, {}, {"false", "true"}};
    if (values.type == ColumnType::text) {
      groups = std::move(values);
    } else {
      numeric.push_back(std::move(values));
    }
  }
  const auto spans = [&](const Column& column) {
    return axis_of(column, predictions).low < axis_of(column, predictions).high;
  };
  if (numeric.empty() || !std::ranges::all_of(numeric, spans) ||
      (groups && groups->levels.size() > std::size(kColours)))
    return {};
  return fmt::format("<h2>Predictions{}</h2>{}", model.offset_column().empty() ? "" : " at offset zero",
                     numeric.size() == 2
                         ? surface(model, predictor, numeric[0], numeric[1], predictions)
                         : curves(model, predictor, numeric[0], groups ? &*groups : nullptr, predictions, interval));
}

}  // namespace logis::cli
