// The fit's side of a table in parts: each call is one round trip, whose results are merged in the parts' order.
#pragma once

#include "host/rows/protocol.hpp"
#include "logis/parts.hpp"

namespace logis::host {

class RemoteRows final : public EncodableTable, public RowSource {
 public:
  RemoteRows(const Parts& parts, const TableOptions& columns, const Compute& compute)
      : parts_(parts), compute_(compute), needs_(column_needs(columns, parts.names)) {}

  std::vector<std::string> names() const override { return parts_.names; }
  TableCellCounts count_cells(const CountCells& request) override;
  void filter(const RowFilter& filter) override { plan_.filter = filter; }
  ValueSummary summarise_values(const SummariseValues& request) override;
  RowSource& encode(const Encoding& encoding) override;

  size_t count() const override { return plan_.first_used_rows.back(); }
  bool is_at_hand() const override { return false; }
  int start(const Compute& compute, const Work& work) override;
  CheckedRows check(const Encoding& encoding) override;
  kernels::ColumnStatistics column_statistics(const std::vector<size_t>& columns,
                                              std::span<const kernels::Clip> clips) override;
  FetchedRows fetch(const std::vector<size_t>& columns, size_t step) override;
  void standardise(const ColumnScales& scales) override { plan_.scales = scales; }
  std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) override;
  kernels::ThinnedRows thin(const kernels::Frame& frame, const kernels::ThinningGoal& goal, int threads) override;
  std::unique_ptr<kernels::Likelihood> likelihood_of_kept(const kernels::Frame& frame,
                                                          const kernels::ThinningGoal& goal) override;
  Loo leave_one_out(kernels::Backend& backend, const kernels::DrawSet& draws, double pareto_k_limit) override;
  std::optional<Notice> fallback_notice() const override { return fallback_notice_; }

  /// Gives `take` each part's result, and returns the route of the last that has rows. `progress` gets the share of the
  /// parts that have replied, once their number is known.
  template <class Asked, class Take>
  Route ask(Asked request, const std::function<void(double)>& progress, const Take& take) {
    return round_trip(std::move(request), progress, [&](Reply& reply) {
      if (auto* result = std::get_if<typename Asked::Result>(&reply.result)) take(*result);
    });
  }

 private:
  Route round_trip(const Request& request, const std::function<void(double)>& progress,
                   const std::function<void(Reply&)>& take);
  std::function<void(double)> reporting(std::string_view stage) const;

  const Parts& parts_;
  const Compute& compute_;
  std::vector<ColumnNeed> needs_;
  Plan plan_;
  bool has_started_ = false;
  FetchedRows sample_;
  std::optional<Notice> fallback_notice_;
};

}  // namespace logis::host
