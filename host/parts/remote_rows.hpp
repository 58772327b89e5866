// The fit's side: rows in parts, as one more source of sums.
#pragma once

#include "host/model/learning.hpp"
#include "host/parts/protocol.hpp"
#include "logis/parts.hpp"

namespace logis::host {

class RemoteRows final : public RowSource {
 public:
  RemoteRows(const Parts& parts, const TableOptions& columns, const Compute& compute);

  /// They must be run before anything else.
  TablePasses passes();

  /// Lets each part judge whether a GPU is worth starting.
  void expect(const Work& work) { plan_.work = work; }

  size_t count() const override { return plan_.first_used_rows.back(); }
  bool is_at_hand() const override { return false; }
  CheckedSurvey check(const Encoding& encoding) override;
  kernels::Survey survey(const std::vector<size_t>& columns, std::span<const kernels::Clip> clips) override;
  FetchedRows fetch(const std::vector<size_t>& columns, size_t step) override;
  void standardise(const Scaling& scaling) override { plan_.scaling = scaling; }
  std::unique_ptr<kernels::Likelihood> likelihood(kernels::Backend& backend, size_t step) override;
  Loo leave_each_out(kernels::Backend& backend, const Sample& sample) override;
  std::string fallback_notice() const override { return fallback_notice_; }

  /// One round trip. `progress` gets the share of the parts that have replied, once their number is known.
  void ask(const Request& request, const std::function<void(Reply&)>& take,
           const std::function<void(double)>& progress);

 private:
  void ask(const Request& request, std::string_view stage, const std::function<void(Reply&)>& take);

  const Parts& parts_;
  const Compute& compute_;
  std::vector<ColumnNeed> needs_;
  Plan plan_;
  FetchedRows sample_;
  std::string fallback_notice_;
};

}  // namespace logis::host
