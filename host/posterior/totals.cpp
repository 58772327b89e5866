// Totals by group. Each group needs a sum for every draw, so only some groups are in memory at a time. The rows of the
// others wait in a temporary file.
#include <unistd.h>

#include "host/base/memory.hpp"
#include "host/base/messages.hpp"
#include "host/base/quantiles.hpp"
#include "host/posterior/scoring.hpp"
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

  /// The table's last two columns are each row's exposure, and its group's place in the round.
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

size_t sums_in_group(const host::Sample& sample) {
  return kernels::round_up(host::to_size(sample.count()), host::to_size(sample.stored()));
}

size_t groups_in_round(const host::Scoring& scoring) {
  const double bytes = std::min(kMostBytesOfSums, kMemoryShareForSums * host::memory_limit(scoring.compute));
  return static_cast<size_t>(bytes) / sizeof(double) / sums_in_group(scoring.state.sample) + 1;
}

/// The named column; or else the model's trials times its weights, as far as the table has them.
std::vector<double> exposure_of(Design& design, const std::string& named, const host::Outcome& outcome) {
  std::vector<double> exposure(design.row_count(), 1);
  for (const std::string& name : named.empty() ? std::vector{outcome.trials, outcome.weights} : std::vector{named}) {
    if (named.empty() && !design.has(name)) continue;
    const std::span<const double> values = design.numbers(name);
    design.exclude([&](size_t r) { return std::isnan(values[r]); }, "the exposure " + quote(name) + " is missing");
    std::ranges::transform(exposure, values, exposure.begin(), std::multiplies());
  }
  return exposure;
}

}  // namespace

std::vector<RowNotice> Predictor::add_totals(const Table& table, Totals& totals, const PredictOptions& options) const {
  const size_t round_size = groups_in_round(*impl_);
  return impl_->for_each_design(table, options, [&](Design& design, size_t /*first*/) {
    const kernels::Rows rows = design.features();
    const std::vector<double> exposure = exposure_of(design, totals.exposure, impl_->state.encoding.outcome);
    const Column labels = design.labels(totals.by);
    std::vector<Totals::Group*> groups(labels.levels.size() + 1);
    std::vector<double*> sums;
    std::map<const Totals::Group*, std::int32_t> places;
    std::vector<std::int32_t> place_of_code(groups.size(), -1);
    std::vector<std::int32_t> place_of_row(rows.count, -1);
    std::map<size_t, std::vector<size_t>> waiting;
    const auto code_of = [&](size_t r) { return static_cast<size_t>(std::max(labels.codes[r] + 1, 0)); };
    for (size_t r = 0; r < rows.count; ++r) {
      if (design.is_blank(r)) continue;
      const size_t code = code_of(r);
      Totals::Group*& group = groups[code];
      if (group == nullptr) {
        const std::string_view label = code == 0 ? "" : trim(labels.levels[code - 1]);
        group =
            &totals.groups.try_emplace(std::string(label), Totals::Group{.index = totals.groups.size()}).first->second;
        if (group->index < round_size) {
          group->sums.resize(sums_in_group(impl_->state.sample));
          const auto [entry, is_new] = places.try_emplace(group, sums.size());
          if (is_new) sums.push_back(group->sums.data());
          place_of_code[code] = entry->second;
        }
      }
      ++group->rows;
      place_of_row[r] = place_of_code[code];
      if (group->index >= round_size) waiting[group->index / round_size].push_back(r);
    }
    if (!sums.empty()) impl_->add_totals(design, rows, exposure, std::move(place_of_row), sums);

    for (const auto& [round, chosen] : waiting) {
      Table part = design.filtered_rows(chosen);
      part.columns.resize(part.columns.size() + 2);
      for (const size_t r : chosen) {
        part.columns.end()[-2].numbers.push_back(exposure[r]);
        part.columns.back().codes.push_back(static_cast<std::int32_t>(groups[code_of(r)]->index % round_size));
      }
      if (!totals.waiting) totals.waiting = std::make_shared<Totals::Waiting>();
      totals.waiting->options = options;
      totals.waiting->add(round, part);
    }
  });
}

std::vector<GroupTotal> Predictor::summarise(const Totals& totals, double interval) const {
  validate(PredictOptions{interval});
  const host::Sample& sample = impl_->state.sample;
  const size_t round_size = groups_in_round(*impl_);
  std::vector<GroupTotal> results;
  std::map<size_t, std::vector<std::pair<size_t, const Totals::Group*>>> rounds;
  for (const auto& [name, group] : totals.groups) {
    rounds[group.sums.empty() ? group.index / round_size : 0].emplace_back(results.size(), &group);
    results.push_back({name, group.rows});
  }
  std::vector<double> memory;
  for (const auto& entry : rounds) {
    const size_t round = entry.first;
    const auto& members = entry.second;
    std::vector<double*> sums(round == 0 ? 0 : round_size);
    memory.assign(sums.size() * sums_in_group(sample), 0);
    for (size_t k = 0; k < sums.size(); ++k) sums[k] = &memory[k * sums_in_group(sample)];
    for (size_t k = 0; round > 0 && k < totals.waiting->rounds.at(round).size(); ++k) {
      Table part = totals.waiting->read(totals.waiting->rounds.at(round)[k]);
      const std::vector<std::int32_t> places = std::move(part.columns.back().codes);
      const std::vector<double> exposure = std::move(part.columns.end()[-2].numbers);
      part.columns.resize(part.columns.size() - 2);
      const PredictOptions& options = totals.waiting->options;
      Design design(part, impl_->state.encoding, {true, false, true, options.letter_case, options.new_levels}, {});
      impl_->add_totals(design, design.features(), exposure, places, sums);
    }
    kernels::parallel_for(thread_count(impl_->compute.threads), members.size(), [&](size_t k) {
      const auto& [place, group] = members[k];
      if (round == 0 && group->sums.size() != sums_in_group(sample))
        host::refuse("these totals come from another model");
      const std::span<const double> draws(round == 0 ? group->sums.data() : sums[group->index % round_size],
                                          host::to_size(sample.count()));
      const host::Estimate moments = host::estimate(sample, host::to_vector(draws));
      const std::vector<double> bounds = host::values_at_weights(draws, host::span_of(sample.weights),
                                                                 std::array{(1 - interval) / 2, (1 + interval) / 2});
      results[place] = {std::move(results[place].group), group->rows, moments.mean, moments.sd, bounds[0], bounds[1]};
    });
  }
  return results;
}

}  // namespace logis
