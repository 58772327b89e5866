// Totals by group. Each group needs a sum for every draw, so only some groups are in memory at a time. The rows of the
// others wait in a temporary file.
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fmt/ranges.h>

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/posterior/coefficients.hpp"
#include "host/posterior/realised.hpp"
#include "host/posterior/row_groups.hpp"
#include "host/rows/protocol.hpp"
#include "kernels/parallel.hpp"
#include "logis/devices.hpp"
#include "logis/output_file.hpp"

namespace logis {

struct Totals::Waiting {
  Waiting() = default;
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { close(file); }

  /// The table's last column has each row's stake as three numbers, and its group's place in the round.
  void add(size_t round, const Table& rows) {
    const std::string bytes = host::to_bytes(rows);
    if (pwrite(file, bytes.data(), bytes.size(), length) != std::ssize(bytes))
      throw Error(ErrorKind::machine, "cannot write a temporary file for the totals; is its disk full?");
    rounds[round].emplace_back(length, bytes.size());
    length += std::ssize(bytes);
  }

  Table read(std::pair<off_t, size_t> place) const {
    std::string bytes(place.second, '\0');
    if (pread(file, bytes.data(), bytes.size(), place.first) != std::ssize(bytes))
      throw Error(ErrorKind::machine, "cannot read the totals' temporary file");
    return host::table_from(bytes);
  }

  int file = open_temporary_file();
  off_t length = 0;
  PredictOptions options;
  std::map<size_t, std::vector<std::pair<off_t, size_t>>> rounds;  ///< Each table's start and size.
};

namespace {

using host::Design;

constexpr double kMostBytesOfSums = 0x1p28;
constexpr double kMemoryShareForSums = 0.25;

constexpr unsigned kKeyShift = 12;  // a key then fits a double

/// A group's sums are the expected ones, and then any simulated ones.
class Tally {
 public:
  Tally(host::Scoring& scoring, host::EventSimulator* simulator) : scoring_(scoring), simulator_(simulator) {}

  size_t length() const {
    return scoring_.sums_in_group() + (simulator_ == nullptr ? 0 : host::to_size(simulator_->sample().count()));
  }

  size_t groups_in_round() const {
    const double bytes = std::min(kMostBytesOfSums, kMemoryShareForSums * host::memory_limit(scoring_.compute));
    return static_cast<size_t>(bytes) / sizeof(double) / length() + 1;
  }

  void add(Design& design, const kernels::Rows& rows, std::span<const host::Stake> stakes,
           const std::vector<std::int32_t>& places, std::vector<double*> sums) const {
    std::vector<double> exposure(stakes.size());
    std::ranges::transform(stakes, exposure.begin(),
                           [](const host::Stake& each) { return each.chances * each.amount; });
    scoring_.add_totals(design, rows, exposure, places, sums);
    for (double*& each : sums) each += scoring_.sums_in_group();
    if (simulator_ != nullptr) simulator_->add(design, stakes, places, sums);
  }

  void summarise(const double* sums, double interval, GroupTotal& total) const {
    const auto summary_of = [&](const host::Sample& sample, const double* values) {
      return host::summarise_values("", sample, host::Vector::Map(values, sample.count()), interval);
    };
    const Coefficient expected = summary_of(scoring_.state.sample, sums);
    std::tie(total.mean, total.sd, total.lower, total.upper) =
        std::tie(expected.mean, expected.sd, expected.lower, expected.upper);
    if (simulator_ == nullptr) return;
    const Coefficient realised = summary_of(simulator_->sample(), sums + scoring_.sums_in_group());
    std::tie(total.realised_lower, total.realised_upper) = std::tie(realised.lower, realised.upper);
  }

 private:
  host::Scoring& scoring_;
  host::EventSimulator* simulator_;
};

std::vector<std::string> columns_by(const Totals& totals) {
  std::vector<std::string> names{totals.by};
  names.insert(names.end(), totals.also_by.begin(), totals.also_by.end());
  return names;
}

/// A named exposure is shared equally among the row's chances. Survey weights stand for other people, who have no share
/// in it.
std::vector<host::Stake> stakes_of(Design& design, const std::string& named, const host::Outcome& outcome) {
  const std::vector<double> exposure = exposure_of(design, named, outcome);
  std::vector<host::Stake> stakes(exposure.size(), {1, 1, 0});
  for (const std::string& name :
       {outcome.trials,
        outcome.has_survey_weights && !named.empty() && named != outcome.weights ? "" : outcome.weights}) {
    const std::span<const double> values = design.has(name) ? design.numbers(name) : std::span<const double>();
    for (size_t r = 0; r < values.size(); ++r) stakes[r].chances *= values[r];
  }
  for (size_t r = 0; r < stakes.size(); ++r) {
    if (!(stakes[r].chances > 0)) stakes[r].chances = 1;
    stakes[r].amount = exposure[r] / stakes[r].chances;
  }
  return stakes;
}

}  // namespace

std::vector<ColumnNeed> Totals::column_needs(const Model& model, const std::vector<std::string>& names) const {
  std::vector<ColumnNeed> needs = model.column_needs(names);
  host::add_needs(needs, names, columns_by(*this), exposure);
  return needs;
}

std::vector<RowNotice> Predictor::add_totals(const Table& table, Totals& totals, const PredictOptions& options) const {
  const Tally tally(*impl_, totals.is_realised ? &impl_->simulator() : nullptr);
  const size_t round_size = tally.groups_in_round();
  return impl_->for_each_design(table, options, [&](Design& design, size_t /*first*/) {
    const kernels::Rows rows = design.features();
    std::vector<host::Stake> stakes = stakes_of(design, totals.exposure, impl_->state.encoding.outcome);
    const host::RowGroups found = group_rows(design, columns_by(totals));
    struct Met {
      Totals::Group* group = nullptr;
      std::int32_t place = -1;
      std::uint64_t key = 0;
    };
    std::vector<Met> met(found.labels.size());
    std::vector<double*> sums;
    std::map<const Totals::Group*, std::int32_t> places;
    std::vector<std::int32_t> place_of_row(rows.count, -1);
    std::map<size_t, std::vector<size_t>> waiting;
    const auto code_of = [&](size_t r) { return static_cast<size_t>(found.of_row[r]); };
    for (size_t r = 0; r < rows.count; ++r) {
      if (design.is_blank(r)) continue;
      auto& [group, place, key] = met[code_of(r)];
      if (group == nullptr) {
        const std::vector<std::string>& labels = found.labels[code_of(r)];
        const std::string name = fmt::format("{}", fmt::join(labels, std::string(1, '\0')));
        group = &totals.groups.try_emplace(name, Totals::Group{.index = totals.groups.size(), .labels = labels})
                     .first->second;
        key = XXH64(name.data(), name.size(), impl_->state.summary.seed) >> kKeyShift;
        if (group->index < round_size) {
          group->sums.resize(tally.length());
          const auto [entry, is_new] = places.try_emplace(group, sums.size());
          if (is_new) sums.push_back(group->sums.data());
          place = entry->second;
        }
      }
      stakes[r].key = key + group->rows++;  // so a group's events do not depend on the batches, or on other groups
      place_of_row[r] = place;
      if (group->index >= round_size) waiting[group->index / round_size].push_back(r);
    }
    if (!sums.empty()) tally.add(design, rows, stakes, place_of_row, std::move(sums));

    for (const auto& [round, chosen] : waiting) {
      Table part = design.filtered_rows(chosen);
      Column& added = part.columns.emplace_back();
      for (const size_t r : chosen) {
        added.numbers.insert(added.numbers.end(),
                             {stakes[r].chances, stakes[r].amount, static_cast<double>(stakes[r].key)});
        added.codes.push_back(static_cast<std::int32_t>(met[code_of(r)].group->index % round_size));
      }
      if (!totals.waiting) totals.waiting = std::make_shared<Totals::Waiting>();
      totals.waiting->options = options;
      totals.waiting->add(round, part);
    }
  });
}

std::vector<GroupTotal> Predictor::summarise(const Totals& totals, double interval) const {
  validate(PredictOptions{interval});
  const Tally tally(*impl_, totals.is_realised ? &impl_->simulator() : nullptr);
  const size_t round_size = tally.groups_in_round();
  std::vector<GroupTotal> results;
  std::map<size_t, std::vector<std::pair<size_t, const Totals::Group*>>> rounds;
  for (const auto& [name, group] : totals.groups) {
    rounds[group.sums.empty() ? group.index / round_size : 0].emplace_back(results.size(), &group);
    results.push_back(
        {.group = group.labels.empty() ? name : group.labels[0], .rows = group.rows, .labels = group.labels});
  }
  std::vector<double> memory;
  for (const auto& entry : rounds) {
    const size_t round = entry.first;
    const auto& members = entry.second;
    std::vector<double*> sums(round == 0 ? 0 : round_size);
    memory.assign(sums.size() * tally.length(), 0);
    for (size_t k = 0; k < sums.size(); ++k) sums[k] = &memory[k * tally.length()];
    for (size_t k = 0; round > 0 && k < totals.waiting->rounds.at(round).size(); ++k) {
      Table part = totals.waiting->read(totals.waiting->rounds.at(round)[k]);
      const Column added = std::move(part.columns.back());
      part.columns.pop_back();
      std::vector<host::Stake> stakes;
      for (size_t at = 0; at < added.numbers.size(); at += 3)
        stakes.push_back({added.numbers[at], added.numbers[at + 1], static_cast<std::uint64_t>(added.numbers[at + 2])});
      Design design(part, impl_->state.encoding, host::filtered_rules(totals.waiting->options), {});
      tally.add(design, design.features(), stakes, added.codes, sums);
    }
    kernels::parallel_for(thread_count(impl_->compute.threads), members.size(), [&](size_t k) {
      const auto& [place, group] = members[k];
      if (round == 0 && group->sums.size() != tally.length()) host::refuse("these totals come from another model");
      tally.summarise(round == 0 ? group->sums.data() : sums[group->index % round_size], interval, results[place]);
    });
  }
  return results;
}

}  // namespace logis
