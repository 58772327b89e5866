// Rows and draws as operands of the product that gives t.
#pragma once

#include <cmath>

#include "kernels/backend.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/parallel.hpp"

namespace logis::kernels::cpu {

/// Rows handled at a time: whole register tiles and whole vectors, with a panel of products well inside L1.
inline constexpr size_t kBlockRows = 48;

/// One number for each row of a block. Loops may also read and write the rest.
using BlockValues = std::array<double, kBlockRows>;

template <class Operand>
size_t depth_of(size_t width) {
  return (std::is_integral_v<Operand> ? divide_up(width, 2) : width) + loops().operand<Operand>().extra_depth;
}

class PackedFrame {
 public:
  explicit PackedFrame(const Frame& frame) : width_(frame.centre.size()), centre_(padded<double>(width_), 0) {
    std::copy(frame.centre.begin(), frame.centre.end(), centre_.data());
    for (size_t first = 0; first < width_ && !frame.factor.empty(); first += columns_) {
      const size_t end = std::min(width_, first + columns_);
      const Buffer<double>& panel = panels_.emplace_back(end * columns_, 0);
      for (size_t j = first; j < end; ++j) {
        for (size_t k = 0; k <= j; ++k) panel[k * columns_ + j - first] = frame.factor[j * width_ + k];
      }
    }
  }

  const double* centre() const { return centre_.data(); }

  /// Returns x * factor, in `out` unless the factor is the identity.
  double* whiten(double* x, size_t rows, double* out) const {
    const size_t stride = padded<double>(width_);
    for (size_t p = 0; p < panels_.size(); ++p) {
      const size_t first = p * columns_;
      loops().float64.multiply({x, stride, 1, panels_[p].data(), columns_, out + first, stride, rows,
                                std::min(width_, first + columns_), std::min(columns_, stride - first)});
    }
    return panels_.empty() ? x : out;
  }

 private:
  size_t columns_ = padded<double>(loops().tile_columns);
  size_t width_;
  Buffer<double> centre_;
  std::vector<Buffer<double>> panels_;  ///< Each stops at the diagonal.
};

/// One thread's room for a block of rows in a frame.
class WhitenedBlock {
 public:
  WhitenedBlock(const Rows& rows, const PackedFrame& frame)
      : rows_(rows),
        frame_(frame),
        stride_(padded<double>(rows.width())),
        x_(std::min(kBlockRows, rows.count) * stride_, 0),
        scratch_(std::min(kBlockRows, rows.count) * stride_) {}

  void read(size_t first, size_t count) {
    simd_.real64.read_rows(rows_, first, count, x_.data(), stride_);
    simd_.dots(x_.data(), stride_, frame_.centre(), 0, count_ = count, logits_.data());
    const ColumnBlock& offsets = rows_.outcome.offsets;
    for (size_t r = 0; r < count && (offsets.values != nullptr || offsets.constant != 0); ++r)
      logits_[r] += offsets.at(first + r);
    whitened_ = frame_.whiten(x_.data(), count, scratch_.data());
  }

  void scale(size_t r, double factor) {
    for (size_t j = 0; j < stride_; ++j) whitened_[r * stride_ + j] *= factor;
  }

  const BlockValues& logits() const { return logits_; }
  const double* row(size_t r) const { return whitened_ + r * stride_; }
  BlockValues squared_lengths() const { return dots(whitened_, stride_); }

  /// Each row's t at one padded draw.
  BlockValues changes_at(const double* draw) const { return dots(draw, 0); }

 private:
  BlockValues dots(const double* others, size_t others_stride) const {
    BlockValues out{};
    simd_.dots(whitened_, stride_, others, others_stride, count_, out.data());
    return out;
  }

  const Loops& simd_ = loops();
  const Rows& rows_;
  const PackedFrame& frame_;
  size_t stride_;
  Buffer<double> x_;
  Buffer<double> scratch_;
  double* whitened_ = nullptr;
  size_t count_ = 0;
  BlockValues logits_{};
};

/// Draws in panels of depth x kPanel, padded with zeros.
template <class Operand>
class PackedDraws {
 public:
  using Real = RealOf<Operand>;

  PackedDraws(std::span<const float> draws, size_t width, int threads)
      : count_(draws.size() / width),
        depth_(depth_of<Operand>(width)),
        values_(padded_count() * depth_),
        scale_(padded_count()) {
    parallel_ranges(draws.size() > 50'000 ? threads : 1, count_, kPanel, [&](size_t first, size_t count) {
      loops_.pack_panel(&draws[first], count_, count, width, &values_[first * depth_], &scale_[first]);
    });
  }

  size_t count() const { return count_; }
  size_t padded_count() const { return round_up(count_, kPanel); }
  size_t panels() const { return divide_up(count_, kPanel); }
  size_t depth() const { return depth_; }
  const Real* scale(size_t panel) const { return &scale_[panel * kPanel]; }

  const Operand* panel(size_t index) const { return &values_[index * kPanel * depth_]; }

  /// The products of packed rows with one panel.
  void multiply(const Operand* rows, size_t count, size_t index, Real* out, size_t stride = kPanel) const {
    loops_.multiply({rows, depth_, 1, panel(index), kPanel, out, stride, count, depth_ - loops_.extra_depth, kPanel});
  }

 private:
  const OperandLoops<Operand>& loops_ = loops().operand<Operand>();
  size_t count_;
  size_t depth_;
  Buffer<Operand> values_;
  Buffer<Real> scale_;
};

}  // namespace logis::kernels::cpu
