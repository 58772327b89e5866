// What a fit and its parts say to each other. A request comes with all that has been decided so far, so that a part
// needs no memory of earlier ones.
#pragma once

#include <variant>

#include "host/rows/row_source.hpp"

namespace logis::host {

struct Plan {
  RowFilter filter{};
  std::vector<size_t> first_rows{};  ///< For each part, the rows before it; then those that are used.
  std::vector<size_t> first_used_rows{};
  std::string encoding{};  ///< As JSON.
  ColumnScales scales{};
  Work work{};               ///< The size of the whole job, for choosing a device.
  bool avoids_gpus = false;  ///< Once one has failed, since other parts may share it.
};

// One request for each call of RowSource, and of kernels::Likelihood on some rows.

struct CheckRows {
  using Result = CheckedRows;
};

struct SumColumns {
  using Result = kernels::ColumnStatistics;
  std::vector<size_t> columns;
  std::vector<kernels::Clip> clips;
};

struct FetchRows {
  using Result = FetchedRows;
  std::vector<size_t> columns;
  size_t step;
};

struct ThinRows {
  using Result = kernels::ThinnedRows;
  kernels::Frame frame;
  kernels::ThinningGoal goal;  ///< For the whole table.
  bool sends_rows = false;

  bool operator==(const ThinRows& other) const {
    return goal == other.goal && frame.centre == other.frame.centre && frame.factor == other.frame.factor;
  }
};

/// Every `step`-th row, or those that a thinning keeps.
struct RowChoice {
  size_t step = 1;
  std::optional<ThinRows> thinning{};

  bool operator==(const RowChoice&) const = default;
};

struct LeaveEachRowOut {
  using Result = Loo;
  kernels::DrawSet set;  ///< Its draws travel beside it.
  std::vector<float> draws;
  double pareto_k_limit;
};

struct Expand {
  using Result = kernels::Quadratic;
  RowChoice rows;
  std::vector<double> point;
};

struct MatchMoments {
  using Result = kernels::Quadratic;
  RowChoice rows;
  kernels::Frame gaussian;
};

struct Evaluate {
  using Result = std::vector<double>;
  RowChoice rows;
  std::vector<double> points;
};

struct FramedDraws {
  RowChoice rows;
  kernels::Frame frame;
  std::vector<float> draws;
};

struct SumRemainders {
  using Result = std::vector<double>;
  FramedDraws at;
  kernels::Arithmetic arithmetic;
};

struct SumGradientChanges {
  using Result = std::vector<float>;
  FramedDraws at;
};

using Request = std::variant<CountCells, SummariseValues, CheckRows, SumColumns, FetchRows, ThinRows, LeaveEachRowOut,
                             Expand, MatchMoments, Evaluate, SumRemainders, SumGradientChanges>;

/// How a part sums its rows.
struct Route {
  std::string device{};  ///< Empty if it has not summed any.
  std::string kernel{};
  kernels::Arithmetic arithmetic = kernels::Arithmetic::mixed;
};

struct Reply {
  /// Nothing, from a part that has no rows left.
  std::variant<std::monostate, TableCellCounts, ValueSummary, CheckedRows, kernels::ColumnStatistics, FetchedRows,
               kernels::ThinnedRows, Loo, kernels::Quadratic, std::vector<double>, std::vector<float>>
      result{};
  Route route{};
  std::string gpu_failure{};  ///< Why the CPU took over, if it has just done so.
};

std::string to_bytes(const Plan& plan, const Request& request);
std::pair<Plan, Request> request_from(std::string_view bytes);

std::string to_bytes(const Reply& reply);
Reply reply_from(std::string_view bytes);

std::string to_bytes(const Table& table);
Table table_from(std::string_view bytes);

}  // namespace logis::host
