#include "kernels/grouped_rows.hpp"

#include <algorithm>

namespace logis::kernels {

size_t GroupedRows::longest_level() const {
  size_t longest = 0;
  for (size_t level = 0; level < levels(); ++level) longest = std::max(longest, starts[level + 1] - starts[level]);
  return longest;
}

std::vector<size_t> GroupedRows::chunks(size_t most) const {
  std::vector<size_t> firsts;
  for (size_t k = 0; k <= most; ++k)
    firsts.push_back(
        static_cast<size_t>(std::lower_bound(starts.begin(), starts.end(), k * count() / most) - starts.begin()));
  firsts.erase(std::unique(firsts.begin(), firsts.end()), firsts.end());
  return firsts;
}

}  // namespace logis::kernels
