// The two passes from which an encoding is learnt. What they find in parts of a table merges into that of the whole.
#pragma once

#include "host/model/levels.hpp"
#include "host/model/outcome.hpp"
#include "host/model/profile.hpp"

namespace logis::host {

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

struct ProfileRequest {
  std::string labelled{};  ///< The outcome, unless it counts successes.
  std::vector<std::string> columns{};
  std::vector<bool> count_whole_numbers{};
};

struct TableProfile {
  size_t rows = 0;
  LabelSet labels{};
  std::vector<Profile> columns{};

  void merge(const TableProfile& later);
};

/// With `mergeable`, it also keeps what merging the counts of distinct values needs.
TableProfile profile_table(const Table& table, const ProfileRequest& request, bool mergeable, int threads);

/// Which rows a fit uses, and how their text becomes numbers.
struct RowFilter {
  Outcome outcome{};
  bool refuse_missing = false;
  std::vector<std::pair<std::string, Reading>> conversions{};
  std::vector<std::string> required{};  ///< A row is dropped if one of these is missing. The outcome is first.
};

struct Dropped {
  std::vector<size_t> missing{};  ///< For each required column.
  std::array<size_t, 2> zero{};   ///< Rows with no trials, and with no weight.
  size_t with_missing = 0;
  size_t total = 0;
};

/// Converts and drops in place. If it drops any row, `kept` gets the original index of each row left.
Dropped filter_rows(Table& table, const RowFilter& filter, std::vector<size_t>& kept, int threads);

struct CensusRequest {
  enum What : std::uint8_t { nothing, levels, variety, variety_and_mean };

  std::vector<std::pair<std::string, What>> columns{};
  std::vector<std::string> sampled{};  ///< The columns that feature maps learn from.
  size_t sample_step = 1;              ///< They see the rows whose original index is a multiple of this.
};

struct Measure {
  LevelCounts counts{};
  Profile cells{};
  double weight = 0;
  double mean = 0;
};

/// Of the rows that the filter leaves.
struct Census {
  size_t rows = 0;
  Dropped dropped{};
  LabelSet labels{};
  std::vector<Measure> measures{};
  std::vector<std::vector<double>> sample{};
  std::vector<double> sample_frequencies{};
  std::vector<size_t> sample_rows{};

  void merge(const Census& later);
};

Census take_census(const Table& filtered, const RowFilter& filter, Dropped dropped, RowNumbers numbers,
                   const CensusRequest& request, int threads);

}  // namespace logis::host
