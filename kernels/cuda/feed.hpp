// Standardised rows on the device, a stripe at a time.
//
// Rows that are on the host alone pass through two buffers, so that staging, copying and computing overlap. Stripes
// that serve many passes stay on the device while it has room.
#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

/// Every array of rows or draws is padded with zeros to a multiple of this.
inline constexpr size_t kVectorPadding = 256;

/// One feature on the device.
struct Feature {
  ColumnBlock cells;
  double centre, inverse_scale;

  LOGIS_HOST_DEVICE double at(size_t row) const { return (cells.at(row) - centre) * inverse_scale; }
};

/// The cells of the rows on the device, or null if they are on the host alone. Later work waits until they are filled.
const Rows* resident_cells(const Session& session, const Rows& rows);

/// `resident` has the cells of `rows`.
Array<Feature> upload_features(Session& session, const Rows& rows, const Rows& resident);

/// The caller's own rows, standardised by the host. Call the result after the next wait.
std::function<FetchedRows()> fetch_rows(Session& session, const Rows& rows);

struct Stripe {
  size_t first;
  size_t count;
  Cells<const double> x;  ///< Padded to whole blocks, as are the observations.
  const Observation* observations;

  bool holds(size_t row) const { return first <= row && row < first + count; }
};

class Feed {
 public:
  enum class Use { many_passes, one_pass };

  Feed(Session& session, const Rows& rows, Use use);
  ~Feed() { session_.return_cache(claimed_bytes_); }
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  /// Sums over rows are made a block at a time, so that the host can repeat one.
  size_t block_rows() const { return block_rows_; }
  size_t stripes() const { return divide_up(rows_.count, length_); }
  size_t first_row(size_t stripe) const { return stripe * length_; }

  /// `body` queues the work that reads the stripe.
  void visit(size_t index, const std::function<void(const Stripe&)>& body);

  void for_each_stripe(const std::function<void(const Stripe&)>& body) {
    for (size_t index = 0; index < stripes(); ++index) visit(index, body);
  }

 private:
  struct Gathered {
    Array<double> x;
    Array<Observation> observations;
  };

  Gathered gather(size_t index, size_t count);

  Session& session_;
  const Rows& rows_;
  Use use_;
  size_t block_rows_;
  size_t length_;
  size_t claimed_bytes_ = 0;
  std::vector<Gathered> kept_;
  std::array<Array<std::byte>, 2> passing_;
};

/// What a fit keeps of each row between passes, at most, in its stripes and packed.
inline size_t stripe_row_bytes(size_t width) { return width * sizeof(double) + sizeof(Observation); }
inline size_t packed_row_bytes(size_t width) { return 2 * width + 100; }

struct WhitenedRows {
  Cells<const double> rows;
  const double* centre_products;

  LOGIS_HOST_DEVICE double squared_length(size_t r) const {
    double sum = 0;
    for (size_t j = 0; j < rows.columns; ++j) sum += rows(r, j) * rows(r, j);
    return sum;
  }
};

/// A frame on the device.
class DeviceFrame {
 public:
  DeviceFrame() = default;
  DeviceFrame(Session& session, const Frame& frame);

  const double* centre() const { return columns_.values; }

  /// `body` queues the work that reads the stripe's rows in this frame.
  void whiten(const Session& session, const Stripe& stripe, const std::function<void(const WhitenedRows&)>& body) const;

 private:
  Array<double> columns_;  ///< The centre, and then those of the factor.
};

}  // namespace logis::kernels::cuda
