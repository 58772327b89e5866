// Batches of draws in device memory. Thrust does whatever spans the draws: reducing, ranking and resampling them.

#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/checks/draws.hpp"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/probe.cuh"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kDrawsInCheckedSum = 512;

/// A sum over draws, with the part that the host repeats kept apart.
template <class Part>
struct Split {
  Part sampled, others;

  /// Inlined, CUB's unrolled loops would hold it hundreds of times.
  __noinline__ __host__ __device__ void merge(const Split& other) {
    sampled.merge(other.sampled);
    others.merge(other.others);
  }

  Part whole() const {
    Part sum = others;
    sum.merge(sampled);
    return sum;
  }
};

struct TallyTerm {
  using Sum = Split<Tally>;
  Cells<const double> values;
  Range checked;

  __host__ __device__ Sum operator()(size_t s, size_t j) const {
    Tally one;
    one.add(values(s, j), s);
    return s - checked.first < checked.count ? Sum{one, {}} : Sum{{}, one};
  }
};

struct CoMomentTerm {
  using Sum = Split<CoMoments>;
  AnyCells a, b;
  Range checked;

  __host__ __device__ Sum operator()(size_t s, size_t j) const {
    const CoMoments one = CoMoments::of(a(s, j) - a(0, j), b(s, j) - b(0, j));
    return s - checked.first < checked.count ? Sum{one, {}} : Sum{{}, one};
  }
};

/// It follows from the number of draws alone, so that equal calls give equal bits.
Range checked_draws(size_t count) {
  const size_t length = std::min(kDrawsInCheckedSum, count);
  return {count * 0x9e3779b97f4a7c15 / 2 % (count - length + 1), length};
}

void copy_numbered(cudaStream_t stream, Cells<const double> values, Cells<double> keys, Cells<size_t> indices) {
  for_each(stream, values.rows, [=] __device__(size_t s) {
    keys(s) = values(s);
    indices(s) = s;
  });
}

void scatter(cudaStream_t stream, Cells<const Ranked> entries, Cells<double> values) {
  for_each(stream, entries.rows, [=] __device__(size_t k) { values(entries(k).index) = entries(k).value; });
}

template <class T>
void gather(cudaStream_t stream, Cells<T> from, const size_t* rows, Cells<T> to) {
  for_each(stream, to.rows, to.columns, [=] __device__(size_t s, size_t j) { to(s, j) = from(rows[s], j); });
}

void to_fixed_point(cudaStream_t stream, Cells<const double> weights, Cells<std::uint64_t> out) {
  for_each(stream, weights.rows,
           [=] __device__(size_t s) { out(s) = static_cast<std::uint64_t>(weights(s) * 0x1p62); });
}

void find_parents(cudaStream_t stream, Cells<const std::uint64_t> cumulative, double uniform, Cells<size_t> parents) {
  for_each(stream, parents.rows, [=] __device__(size_t s) {
    const std::uint64_t total = cumulative(cumulative.rows - 1);
    const double share = (static_cast<double>(s) + uniform) / static_cast<double>(parents.rows);
    const std::uint64_t position = lesser(static_cast<std::uint64_t>(share * static_cast<double>(total)), total - 1);
    size_t low = 0;
    for (size_t high = cumulative.rows - 1; low < high;) {
      const size_t middle = (low + high) / 2;
      low = cumulative(middle) > position ? low : middle + 1;
      high = cumulative(middle) > position ? middle : high;
    }
    parents(s) = low;
  });
}

class DeviceDraws final : public DrawEngine {
 public:
  explicit DeviceDraws(Session& session) : session_(session) {}

  void normals(const RandomKey& key, Cells<float> out) override {
    session_.run([&] {
      fill_normals(session_.stream(), key, out);
      const Range sampled = session_.pick(out.rows, kSampledDraws);
      session_.then([=, found = probe(session_, {out.slice(sampled.first, sampled.count)})] {
        check_normals(key + sampled.first, {found->data(), sampled.count, out.columns});
      });
    });
  }

  void run(const steps::Step& step) override {
    session_.run([&] { run_on_device(session_, step); });
  }

  std::vector<Tally> tally(Cells<const double> values) override {
    return session_.run([&] {
      const Range checked = checked_draws(values.rows);
      const size_t j = session_.pick(values.columns).first;
      const Fetched<double> cells = session_.fetch(values.column(j).slice(checked.first, checked.count));
      return reduce_columns(values.rows, values.columns, TallyTerm{values, checked}, j,
                            [&](const Tally& found) { check_tally(*cells, checked.first, found); });
    });
  }

  std::vector<CoMoments> co_moments(AnyCells a, AnyCells b) override {
    return session_.run([&] {
      const Range checked = checked_draws(a.rows);
      const size_t j = session_.pick(a.columns).first;
      const Fetched<double> cells = a.visit([&]<class T>(Cells<T> first) {
        const Cells<T> x = first.column(j);
        const Cells<T> y = b.as<T>().column(j);
        return probe(session_, {x.slice(0, 1), x.slice(checked.first, checked.count), y.slice(0, 1),
                                y.slice(checked.first, checked.count)});
      });
      return reduce_columns(a.rows, a.columns, CoMomentTerm{a, b, checked}, j, [&](const CoMoments& found) {
        check_co_moments({cells->data(), checked.count + 1, 2}, found);
      });
    });
  }

  std::vector<Ranked> largest(Cells<const double> values, size_t count) override {
    return session_.run([&] {
      const Array<double> keys = session_.make<double>(values.rows);
      const Array<size_t> indices = session_.make<size_t>(values.rows);
      copy_numbered(session_.stream(), values, keys, indices);
      sort_descending<double>(session_, keys, indices.values);
      const Range checked = session_.pick(values.rows, kDrawsInCheckedSum);
      std::vector<Ranked> ranked(count);
      session_.then([&, top = session_.fetch(keys.slice(0, count)), places = session_.fetch(indices.slice(0, count)),
                     cells = session_.fetch(values.slice(checked.first, checked.count))] {
        for (size_t k = 0; k < count; ++k) ranked[k] = {(*top)[k], (*places)[k]};
        check_largest(*cells, checked.first, values.rows, ranked);
      });
      session_.wait();
      return ranked;
    });
  }

  void put(std::span<const Ranked> entries, Cells<double> values) override {
    session_.run([&] {
      scatter(session_.stream(), session_.upload(entries), values);
      const Ranked entry = entries[session_.pick(entries.size()).first];
      session_.then([=, found = session_.fetch(values.slice(entry.index, 1))] {
        require_near("a smoothed weight", found->front(), entry.value, 0);
      });
    });
  }

  std::vector<size_t> resample(Cells<const double> weights, double uniform) override {
    return session_.run([&] {
      const Array<std::uint64_t> cumulative = session_.make<std::uint64_t>(weights.rows);
      const Array<size_t> parents = session_.make<size_t>(weights.rows);
      to_fixed_point(session_.stream(), weights, cumulative);
      accumulate<std::uint64_t>(session_, cumulative);
      find_parents(session_.stream(), cumulative, uniform, parents);
      const Fetched<size_t> found = session_.fetch(parents);
      session_.then([=, cells = session_.fetch(weights)] { check_resampling(*cells, uniform, *found); });
      session_.wait();
      return *found;
    });
  }

 private:
  bool is_on_host() const override { return false; }

  std::shared_ptr<void> allocate(size_t bytes) override {
    return session_.run([&] { return session_.make<std::byte>(bytes).memory(); });
  }

  std::shared_ptr<void> copy_from_host(std::span<const std::byte> bytes) override {
    return session_.run([&] { return session_.upload(bytes).memory(); });
  }

  void copy_to_host(AnyCells from, AnyCells to) override {
    session_.run([&] {
      from.visit([&]<class T>(Cells<T> cells) {
        const Cells<T> out = to.as<T>();
        session_.fetch(cells.values, out);
        const size_t s = session_.pick(cells.rows).first;
        session_.then([=, found = probe(session_, {cells.slice(s, 1)})] {
          for (size_t j = 0; j < out.columns; ++j) require_near("a download", out(s, j), (*found)[j], 0);
        });
      });
      session_.wait();
    });
  }

  void copy_rows(AnyCells from, std::span<const size_t> rows, AnyCells to) override {
    session_.run([&] {
      from.visit([&]<class T>(Cells<T> cells) {
        gather(session_.stream(), cells, session_.upload(rows).values, to.as<T>());
        const size_t s = session_.pick(rows.size()).first;
        session_.then([found = probe(session_, {cells.slice(rows[s], 1), to.as<T>().slice(s, 1)})] {
          const size_t width = found->size() / 2;
          for (size_t j = 0; j < width; ++j) require_near("a copy of a draw", (*found)[width + j], (*found)[j], 0);
        });
      });
    });
  }

  /// `check` gets the sampled part of column `checked`.
  template <class Term, class Check>
  std::vector<decltype(Term::Sum::sampled)> reduce_columns(size_t rows, size_t columns, const Term& term,
                                                           size_t checked, const Check& check) {
    const auto sums = columns == 1 ? std::make_shared<std::vector<typename Term::Sum>>(1)
                                   : session_.fetch(reduce_segments(session_, rows, columns, term));
    session_.then([&] { check((*sums)[checked].sampled); });
    columns == 1 ? session_.wait([&] { sums->front() = reduce(session_, rows, term); }) : session_.wait();
    std::vector<decltype(Term::Sum::sampled)> wholes;
    for (const auto& sum : *sums) wholes.push_back(sum.whole());
    return wholes;
  }

  Session& session_;
};

}  // namespace

std::unique_ptr<DrawEngine> make_draw_engine(Session& session) { return std::make_unique<DeviceDraws>(session); }

}  // namespace logis::kernels::cuda
