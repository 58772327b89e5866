// Standardised rows on the device, a stripe at a time.
//
// Host rows go through pinned buffers on the copy stream, so that filling, copying and computing overlap. Stripes stay
// on the device while it has room; the rest pass through two buffers on every visit. Device rows are gathered there.
#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

struct Stripe {
  size_t first;
  size_t count;
  const double* x;  ///< width x count
  const Observation* observations;
};

class Feed {
 public:
  enum class Use {
    many_passes,
    one_pass,
    one_pass_in_float,  ///< Float data may travel as float, although they are standardised first.
  };

  Feed(Session& session, Use use, size_t width);
  ~Feed() { session_.return_cache(claimed_bytes_); }
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  size_t stripes(const Rows& rows) const { return divide_up(rows.count, length_); }

  /// `body` queues the work that reads the stripe. With `many_passes`, the rows must be the same in every call.
  void visit(const Rows& rows, size_t index, const std::function<void(const Stripe&)>& body);

  void for_each_stripe(const Rows& rows, const std::function<void(const Stripe&)>& body) {
    for (size_t index = 0; index < stripes(rows); ++index) visit(rows, index, body);
  }

  void trim() {
    for (DeviceBytes* memory : {&passing_.front(), &passing_.back(), &scratch_}) memory->trim();
  }

 private:
  void upload(const Rows& rows, double* x, Observation* observations);

  Session& session_;
  Use use_;
  size_t length_;
  size_t claimed_bytes_ = 0;
  std::vector<DeviceBytes> kept_;
  std::array<DeviceBytes, 2> passing_;
  DeviceBytes scratch_;
};

/// A frame on the device, and a stripe's rows in it.
class DeviceFrame {
 public:
  struct Whitened {
    const double* rows;  ///< width x count
    const double* centre_products;
  };

  void assign(const Session& session, const Frame& frame);

  /// Valid until the next call.
  Whitened whiten(const Session& session, const Stripe& stripe);

  void trim() { rows_.trim(); }

 private:
  size_t width_ = 0;
  bool identity_ = true;
  DeviceBytes centre_, factor_, rows_, products_;
};

}  // namespace logis::kernels::cuda
