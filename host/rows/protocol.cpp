#include "host/rows/protocol.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "host/base/messages.hpp"
#include "logis/devices.hpp"

// Binding every field makes it an error to add one and forget it here.
#define LOGIS_FIELDS(Type, ...)                            \
  template <class Archive>                                 \
  void serialize(Archive& archive, ::logis::Type& value) { \
    auto& [__VA_ARGS__] = value;                           \
    archive(__VA_ARGS__);                                  \
  }

namespace cereal {

// clang-format off
LOGIS_FIELDS(Spelling, decimal, date_order, first_year, missing_markers, is_comma_separated)
LOGIS_FIELDS(Column, name, type, numbers, codes, levels, is_category, is_ordered, origin, decimal, is_duration)
LOGIS_FIELDS(Table, rows, columns, spelling, first_row)
LOGIS_FIELDS(Loo, elpd, se, effective_parameters, k_limit, high_k_rows, pointwise, pareto_k, weights, order_sums)
LOGIS_FIELDS(kernels::Observation, successes, trials, weight, offset)
LOGIS_FIELDS(kernels::Clip, low, high)
LOGIS_FIELDS(kernels::ColumnSums, weight, mean, squares, min, max, has_inner_value)
LOGIS_FIELDS(kernels::OutcomeSums, rows, first_invalid, fingerprint, shift, trials, log_binomial, fractional)
LOGIS_FIELDS(kernels::DrawShape::Direction, unit, skewness, kurtosis)
LOGIS_FIELDS(kernels::DrawShape, mean, odd, skewness, kurtosis)
LOGIS_FIELDS(kernels::Frame, centre, factor)
LOGIS_FIELDS(kernels::Quadratic, at_point, gradient, curvature)
LOGIS_FIELDS(host::CellGroup, count, row, text)
LOGIS_FIELDS(host::CellCounts, stored, mixed, is_category, is_duration, decimal, filled, distinct, hashes, varies, has_fraction, first,
             groups, units)
LOGIS_FIELDS(host::Label, text, first_row, is_marker)
LOGIS_FIELDS(host::LabelSet, distinct, mixed_case, declared)
LOGIS_FIELDS(host::Notation, decimal, unit, is_whole, has_groups, date_order, first_year, has_full_years)
LOGIS_FIELDS(host::Reading, type, notation)
LOGIS_FIELDS(host::LevelCounts, of_level, missing, declared)
LOGIS_FIELDS(host::TrialTotals, successes, trials, largest_row, its_successes, its_trials)
LOGIS_FIELDS(host::Operation, kind, name, label, number, divisor)
LOGIS_FIELDS(host::DerivedColumn, name, expression)
LOGIS_FIELDS(host::Outcome, column, positive, negative, trials, weights, offset, derived, has_survey_weights, weight_scale)
LOGIS_FIELDS(host::CountCells, labelled, columns, count_whole_numbers)
LOGIS_FIELDS(host::TableCellCounts, rows, labels, columns, spelling)
LOGIS_FIELDS(host::RowFilter, outcome, refuse_missing, conversions, categories, required)
LOGIS_FIELDS(host::DroppedRows, missing, zero, with_missing, total)
LOGIS_FIELDS(host::SummariseValues, columns, sampled, sample_step, groupings, weight_scale)
LOGIS_FIELDS(host::NumberSpread, count, mean, squares, min, max, has_inner_value)
LOGIS_FIELDS(host::ColumnValues, counts, cells, weight, mean, spread)
LOGIS_FIELDS(host::ValueSummary, rows, dropped, labels, columns, sample, sample_frequencies, sample_rows, totals, group_levels, weight_sums)
LOGIS_FIELDS(host::FetchedRows, width, features, observations)
LOGIS_FIELDS(kernels::ThinnedRows, rows, odd_variance, even_variance, is_abandoned)
LOGIS_FIELDS(kernels::ThinningGoal, variance, least_rows, most_rows, seed, keeps_wide_rows)
LOGIS_FIELDS(host::ThinRows, frame, goal, sends_rows)
LOGIS_FIELDS(host::RowChoice, step, thinning)
LOGIS_FIELDS(host::ColumnScales, centre, scale)
LOGIS_FIELDS(host::Work, pairs, width, bytes, calls, doubles)
LOGIS_FIELDS(host::Plan, filter, first_rows, first_used_rows, encoding, scales, work, avoids_gpus)
LOGIS_FIELDS(kernels::ColumnStatistics, columns, outcome)
LOGIS_FIELDS(host::CheckedRows, statistics, gaps)
LOGIS_FIELDS(host::SumColumns, columns, clips)
LOGIS_FIELDS(host::FetchRows, columns, step)
LOGIS_FIELDS(host::LeaveEachRowOut, set, draws, pareto_k_limit)
LOGIS_FIELDS(host::Expand, rows, point)
LOGIS_FIELDS(host::MatchMoments, rows, gaussian)
LOGIS_FIELDS(host::Evaluate, rows, points)
LOGIS_FIELDS(host::FramedDraws, rows, frame, draws)
LOGIS_FIELDS(host::SumRemainders, at, arithmetic)
LOGIS_FIELDS(host::SumGradientChanges, at)
LOGIS_FIELDS(host::Route, device, kernel, arithmetic)
LOGIS_FIELDS(host::Reply, result, route, gpu_failure)
// clang-format on

template <class Archive>
void serialize(Archive& /*archive*/, logis::host::CheckRows& /*request*/) {}

template <class Archive>
void serialize(Archive& archive, logis::kernels::DrawSet& set) {
  auto& [frame, stored, count, radius, borrowed_draws, weights, arithmetic, borrowed_effects, shape] = set;
  archive(frame, stored, count, radius, weights, arithmetic, shape);
}

}  // namespace cereal

namespace logis::host {
namespace {

std::string greeting() { return fmt::format("logis {}\n", version()); }

template <class... Values>
std::string write(const Values&... values) {
  std::ostringstream stream;
  stream << greeting();
  cereal::BinaryOutputArchive archive(stream);
  archive(values...);
  return std::move(stream).str();
}

template <class... Values>
void read(std::string_view bytes, Values&... values) {
  if (!bytes.starts_with(greeting()))
    refuse("a part got a message that is not from logis {}; every worker needs the same version", version());
  std::istringstream stream(std::string(bytes.substr(greeting().size())));
  try {
    cereal::BinaryInputArchive archive(stream);
    archive(values...);
  } catch (const cereal::Exception&) {
    throw Error(ErrorKind::machine, "a message between a fit and its parts was cut short");
  }
}

}  // namespace

std::string to_bytes(const Plan& plan, const Request& request) { return write(plan, request); }
std::string to_bytes(const Reply& reply) { return write(reply); }
std::string to_bytes(const Table& table) { return write(table); }

Table table_from(std::string_view bytes) {
  Table table;
  read(bytes, table);
  return table;
}

std::pair<Plan, Request> request_from(std::string_view bytes) {
  std::pair<Plan, Request> both;
  read(bytes, both.first, both.second);
  return both;
}

Reply reply_from(std::string_view bytes) {
  Reply reply;
  read(bytes, reply);
  return reply;
}

}  // namespace logis::host
