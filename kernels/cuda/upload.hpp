// The caller's cells go to the device as they are stored: in their own types, not
// standardised, and without the columns that are constant.
#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

class RowUpload {
 public:
  /// `rows` are on the host, and must outlive this.
  explicit RowUpload(const Rows& rows);

  size_t bytes() const { return ends_.empty() ? 0 : ends_.back(); }

  /// Returns the copy. The copy stream must already wait for the last use of `memory`.
  Rows send(Session& session, const Array<std::byte>& memory) const;

  /// The same, to memory of its own.
  Rows send(Session& session) const;

 private:
  /// Some rows of a block, row after row.
  struct Chunk {
    ColumnBlock cells;
    size_t rows;
  };

  void plan(const ColumnBlock& block);

  Rows copy_;  ///< In the blocks that are sent.
  std::vector<size_t> offsets_;
  std::vector<Chunk> chunks_;
  std::vector<size_t> ends_;
};

}  // namespace logis::kernels::cuda
