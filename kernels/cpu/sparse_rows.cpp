#include "kernels/cpu/sparse_rows.hpp"

#include <numeric>

#include "kernels/cpu/packed.hpp"

namespace logis::kernels::cpu {
namespace {

constexpr size_t kLeastSparseWidth = 32;
constexpr size_t kLeastSparseRows = 2000;
constexpr size_t kColumnsForEachEntry = 5;
constexpr size_t kRowsToFindUsual = 201;
constexpr size_t kSparseRowsInTask = 32 * kBlockRows;

/// The value of more than half of each column's cells, or else zero, and how many entries that leaves in a row.
std::pair<std::vector<double>, double> usual_row(const Rows& rows) {
  const size_t width = rows.width();
  std::vector<double> cells(kRowsToFindUsual * width);
  loops().real64.read_rows(rows.slice(0, kRowsToFindUsual, rows.count / kRowsToFindUsual), 0, kRowsToFindUsual,
                           cells.data(), width);
  std::vector<double> usual(width);
  size_t entries = kRowsToFindUsual;
  for (size_t j = 0; j < width; ++j) {
    std::array<double, kRowsToFindUsual> column{};
    for (size_t r = 0; r < column.size(); ++r) column[r] = cells[r * width + j];
    std::ranges::nth_element(column, column.begin() + kRowsToFindUsual / 2);
    const double median = column[kRowsToFindUsual / 2];
    const auto count = static_cast<size_t>(std::ranges::count(column, median));
    usual[j] = 2 * count > kRowsToFindUsual ? median : 0;
    entries += 2 * count > kRowsToFindUsual ? kRowsToFindUsual - count : kRowsToFindUsual;
  }
  return {usual, static_cast<double>(entries) / kRowsToFindUsual};
}

}  // namespace

std::optional<SparseRows> SparseRows::of(const Rows& rows, size_t most_bytes, int threads) {
  const size_t width = rows.width();
  if (width < kLeastSparseWidth || rows.count < kLeastSparseRows) return {};
  const auto [usual, entries_in_row] = usual_row(rows);
  const double bytes =
      (entries_in_row * sizeof(SparseEntry) + sizeof(RowTerms<float>)) * static_cast<double>(rows.count);
  if (entries_in_row * kColumnsForEachEntry > static_cast<double>(width) || 2 * bytes > static_cast<double>(most_bytes))
    return {};

  SparseRows sparse{usual, std::vector<size_t>(rows.count + 1), {}};
  std::vector<std::vector<SparseEntry>> parts(divide_up(rows.count, kSparseRowsInTask));
  std::atomic<size_t> count = 0;
  const auto is_too_many = [&] { return 2 * count * sizeof(SparseEntry) > most_bytes; };  // the sample misled
  parallel_ranges(threads, rows.count, kSparseRowsInTask, [&](size_t start, size_t length) {
    if (is_too_many()) return;
    std::vector<SparseEntry>& part = parts[start / kSparseRowsInTask];
    const Buffer<double> x(kBlockRows * width);
    for (size_t r = 0; r < length; ++r) {
      if (r % kBlockRows == 0)
        loops().real64.read_rows(rows, start + r, std::min(kBlockRows, length - r), x.data(), width);
      const double* row = &x[r % kBlockRows * width];
      const size_t before = part.size();
      for (size_t j = 0; j < width; ++j) {
        if (row[j] != sparse.usual[j]) part.emplace_back(j, row[j] - sparse.usual[j]);
      }
      part.emplace_back(width, 1);
      sparse.starts[start + r + 1] = part.size() - before;
    }
    count += part.size();
  });
  if (is_too_many()) return {};
  std::partial_sum(sparse.starts.begin(), sparse.starts.end(), sparse.starts.begin());
  sparse.entries.reserve(count);
  for (const std::vector<SparseEntry>& part : parts)
    sparse.entries.insert(sparse.entries.end(), part.begin(), part.end());
  return sparse;
}

std::vector<double> SparseRows::extended(std::vector<double> points) const {
  const size_t count = points.size() / usual.size();
  points.resize(points.size() + count);
  double* last = &points[usual.size() * count];
  for (size_t j = 0; j < usual.size(); ++j) {
    for (size_t s = 0; s < count; ++s) last[s] += usual[j] * points[j * count + s];
  }
  return points;
}

}  // namespace logis::kernels::cpu
