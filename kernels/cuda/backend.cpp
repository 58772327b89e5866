#include "kernels/cuda/backend.hpp"

#include <algorithm>

#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/feed.hpp"
#include "kernels/cuda/upload.hpp"

namespace logis::kernels::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Settings& settings)
      : session_(settings), draws_(make_draw_engine(session_)), host_(cpu::make_backend(settings.threads)) {}

  std::string name() const override { return session_.name(); }
  DrawEngine& draws() override { return *draws_; }
  double check_seconds() const override { return session_.check_seconds(); }

  Rows place(Rows rows) override {
    if (rows.on_device) return rows;
    const RowUpload upload(rows);
    session_.run([&] {
      const size_t later_bytes = rows.count * (stripe_row_bytes(rows.width()) + packed_row_bytes(rows.width()));
      if (!session_.claim_cache(upload.bytes(), later_bytes)) return;
      rows.placed = std::make_shared<Rows>(upload.send(session_));
      session_.wait();
    });
    return rows;
  }

  ColumnStatistics column_statistics(const Rows& rows, std::span<const Clip> clips) override {
    return session_.run([&] { return column_statistics_on_device(session_, rows, clips); });
  }

  void fetch(const Rows& rows, double* features, Observation* observations) override {
    if (!rows.on_device) return host_->fetch(rows, features, observations);
    const size_t length = session_.settings().stripe_bytes / stripe_row_bytes(rows.width()) + 1;
    for (size_t first = 0; first < rows.count; first += length) {
      const FetchedRows part = session_.run([&] {
        const auto fetched = fetch_rows(session_, rows.slice(first, std::min(length, rows.count - first)));
        session_.wait();
        return fetched();
      });
      std::ranges::copy(part.features, features + first * rows.width());
      std::ranges::copy(part.observations, observations + first);
    }
  }

  std::unique_ptr<Likelihood> likelihood(Rows rows) override { return make_likelihood(session_, std::move(rows)); }
  std::unique_ptr<GroupedLikelihood> grouped_likelihood(const GroupedRows& rows) override {
    return make_grouped_likelihood(session_, rows);
  }
  std::unique_ptr<Scorer> scorer(const DrawSet& draws) override { return make_scorer(session_, draws); }

 private:
  Session session_;
  std::unique_ptr<DrawEngine> draws_;
  std::unique_ptr<Backend> host_;  ///< For rows that are on the host already.
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Settings& settings) { return std::make_unique<CudaBackend>(settings); }

}  // namespace logis::kernels::cuda
