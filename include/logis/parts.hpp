// A fit of a table that is in parts: streamed from files, or spread over machines.
//
// The fit sends a request to every part and adds up their replies in order, so the result is the exact posterior of all
// the rows. Carrying the messages is the caller's job. Both ends must run the same version, and trust each other.
#pragma once

#include "logis/model.hpp"
#include "logis/options.hpp"

namespace logis {

/// One part's rows, for one fit. A reply depends only on the rows and the request, so a part that is lost can be made
/// again, and one that is kept is only faster. Not for concurrent use.
class LOGIS_API Part {
 public:
  /// `index` is its place among the parts. It may be empty, or hold one class only.
  Part(Table table, std::size_t index, Compute compute = {});
  ~Part();
  Part(Part&&) noexcept;
  Part& operator=(Part&&) noexcept;

  std::string answer(std::string_view request);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct Parts {
  using Take = std::function<void(std::string_view reply)>;

  std::vector<std::string> names;  ///< Of every part's columns.

  /// Has every part answer, and gives `take` their replies one at a time, in order. `needs` says how to read each
  /// column, for parts that are read from text.
  std::function<void(const std::string& request, const std::vector<ColumnNeed>& needs, const Take& take)> ask;

  /// Each request costs a reading of all the rows, so the fit fetches a sample of them to start from.
  bool streamed = false;
};

/// Progress is reported on whichever thread calls `take`.
LOGIS_API Model fit(const Parts& parts, const TableOptions& columns, const FitOptions& options = {});

}  // namespace logis
