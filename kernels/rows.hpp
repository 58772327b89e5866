// A borrowed view of the rows that a backend sums or maps over.
#pragma once

#include <memory>
#include <vector>

#include "kernels/array.hpp"

namespace logis::kernels {

enum class Element : std::uint8_t { float64, float32, uint8 };

/// Adjacent columns of one strided array. Strides count elements. With no values, every cell is `constant`.
struct ColumnBlock {
  const void* values = nullptr;
  Element element = Element::float64;
  ptrdiff_t row_stride = 1;
  ptrdiff_t column_stride = 0;
  size_t width = 1;
  double constant = 1;

  LOGIS_HOST_DEVICE double at(size_t row, size_t column = 0) const {
    if (values == nullptr) return constant;
    const ptrdiff_t index = static_cast<ptrdiff_t>(row) * row_stride + static_cast<ptrdiff_t>(column) * column_stride;
    if (element == Element::float64) return static_cast<const double*>(values)[index];
    if (element == Element::float32) return static_cast<const float*>(values)[index];
    return static_cast<const std::uint8_t*>(values)[index];
  }

  size_t cell_bytes() const { return element == Element::float64 ? 8 : element == Element::float32 ? 4 : 1; }

  ColumnBlock slice(size_t first_row, size_t row_step) const;
  ColumnBlock column(size_t index) const;
};

/// `weight` copies of `successes` out of `trials`, with `offset` added to the logit.
struct Observation {
  double successes;
  double trials;
  double weight;
  double offset;

  LOGIS_HOST_DEVICE double total_successes() const { return weight * successes; }
  LOGIS_HOST_DEVICE double total_failures() const { return weight * (trials - successes); }
  LOGIS_HOST_DEVICE double total_trials() const { return weight * trials; }
};

struct OutcomeColumns {
  ColumnBlock successes{.constant = 0};
  ColumnBlock trials;
  ColumnBlock weights;
  ColumnBlock offsets{.constant = 0};

  LOGIS_HOST_DEVICE Observation at(size_t row) const {
    return {successes.at(row), trials.at(row), weights.at(row), offsets.at(row)};
  }
};

/// A row's logit at a draw gains the multiplier times that draw of a varying effect.
struct VaryingTerm {
  std::uint32_t effect;  ///< Those of new levels follow those of the draws.
  float multiplier;
};

/// For scoring only, and in host memory.
struct VaryingRows {
  size_t terms_in_row = 0;
  const VaryingTerm* terms = nullptr;
  const double* bounds = nullptr;  ///< For each row, the most that its terms add up to in size.
  Cells<const float> new_effects{nullptr, 0, 0};

  std::span<const VaryingTerm> of(size_t row) const { return {terms + row * terms_in_row, terms_in_row}; }
  double bound(size_t row) const { return terms_in_row == 0 ? 0 : bounds[row]; }
  VaryingRows from(size_t row) const {
    return terms_in_row == 0 ? *this : VaryingRows{terms_in_row, of(row).data(), bounds + row, new_effects};
  }
};

/// A term's effect at every draw.
LOGIS_HOST_DEVICE inline const float* draws_of(VaryingTerm term, Cells<const float> fitted, Cells<const float> fresh) {
  return term.effect < fitted.columns ? &fitted(0, term.effect) : &fresh(0, term.effect - fitted.columns);
}

/// Backends see feature j as (value - centre[j]) * inverse_scale[j].
struct Rows {
  size_t count = 0;
  std::vector<ColumnBlock> features;
  std::vector<double> centre;
  std::vector<double> inverse_scale;
  OutcomeColumns outcome;
  bool on_device = false;                ///< Every array is in the memory of the backend's GPU.
  void* stream = nullptr;                ///< The CUDA stream whose work so far fills them.
  std::shared_ptr<const Rows> placed{};  ///< A copy of the host's cells on the backend's GPU, if there is one.
  std::shared_ptr<void> owner{};         ///< Keeps the cells of such a copy alive.
  VaryingRows varying{};

  size_t width() const { return centre.size(); }

  /// One of the arrays if they are on a GPU, else null.
  const void* device_pointer() const;

  /// Appends unstandardised features.
  void add(const ColumnBlock& block);

  /// `rows` rows, `step` apart, from `first`. Rows with varying terms have a step of one.
  Rows slice(size_t first, size_t rows, size_t step = 1) const;

  /// Those of the features, and then of the outcome.
  std::vector<ColumnBlock*> blocks();

  /// A block for each feature.
  std::vector<ColumnBlock> columns() const;

  /// The same rows with only these features.
  Rows select(const std::vector<size_t>& chosen) const;
};

/// Some rows, copied to the host.
struct FetchedRows {
  size_t width = 0;
  std::vector<double> features{};  ///< Row-major.
  std::vector<Observation> observations{};

  /// It borrows from this object.
  Rows view() const;
};

}  // namespace logis::kernels
