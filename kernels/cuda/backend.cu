#include "kernels/cuda/backend.hpp"

#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/factories.hpp"
#include "kernels/cuda/feed.hpp"
#include "kernels/scalar.hpp"

namespace logis::kernels::cuda {
namespace {

constexpr size_t kSurveySlab = 512;

/// cuRAND's Philox counter is (offset / 4, subsequence), which makes it (draw, block, stream) as on the CPU.
void fill_normals(cudaStream_t stream, const RandomKey& key, size_t draws, size_t width, float* out) {
  for_each(stream, draws * divide_up(width, 4), [=] __device__(size_t i) {
    const size_t block = i / draws;
    const size_t draw = i % draws;
    curandStatePhilox4_32_10_t state;
    curand_init(key.seed, std::uint64_t{key.stream} << 32U | block, 4 * (key.first + draw), &state);
    const uint4 bits = curand4(&state);
    float normal[4];
    scalar::normal_pair(static_cast<float>(bits.x >> 1U), static_cast<float>(static_cast<int>(bits.y)), normal[0],
                        normal[1]);
    scalar::normal_pair(static_cast<float>(bits.z >> 1U), static_cast<float>(static_cast<int>(bits.w)), normal[2],
                        normal[3]);
#pragma unroll
    for (size_t k = 0; k < 4; ++k) {
      if (4 * block + k < width) out[(4 * block + k) * draws + draw] = normal[k];
    }
  });
}

/// A thread for each slab and column, and one more for the slab's outcomes.
void survey_slabs(cudaStream_t stream, const Stripe& stripe, size_t width, const Clip* clips, ColumnSums* columns,
                  OutcomeSums* outcomes) {
  for_each(stream, divide_up(stripe.count, kSurveySlab) * (width + 1), [=] __device__(size_t i) {
    const size_t slab = i / (width + 1);
    const size_t j = i % (width + 1);
    ColumnSums column;
    OutcomeSums outcome;
    for (size_t r = slab * kSurveySlab; r < stripe.count && r < (slab + 1) * kSurveySlab; ++r) {
      const OutcomeSums row = OutcomeSums::of(stripe.observations[r]);
      if (j == width) {
        outcome.merge(row);
        continue;
      }
      const double value = clips == nullptr ? stripe.x[r * width + j] : clips[j](stripe.x[r * width + j]);
      column.merge({row.trials, value, 0, row.trials > 0 ? value : HUGE_VAL, row.trials > 0 ? value : -HUGE_VAL});
    }
    if (j == width) {
      outcomes[slab] = outcome;
    } else {
      columns[slab * width + j] = column;
    }
  });
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Settings& settings) : session_(settings), host_(cpu::make_backend(settings.threads)) {}

  std::string name() const override { return session_.name(); }

  void normals(const RandomKey& key, size_t draws, size_t width, float* out) override {
    session_.run([&] {
      auto* values = session_.tile.reserve<float>(draws * width);
      fill_normals(session_.stream(), key, draws, width, values);
      session_.download(values, draws * width, out);
    });
  }

  Survey survey(const Rows& rows, std::span<const Clip> clips) override {
    if (!rows.on_device) return host_->survey(rows, clips);
    const size_t width = rows.width();
    Survey whole{std::vector<ColumnSums>(width)};
    session_.run([&] {
      DeviceBytes clip_memory;
      const Clip* device_clips = session_.upload(clips, clip_memory);
      Feed(session_, Feed::Use::one_pass, width).for_each_stripe(rows, [&](const Stripe& stripe) {
        std::vector<OutcomeSums> outcomes(divide_up(stripe.count, kSurveySlab));
        std::vector<ColumnSums> columns(outcomes.size() * width);
        auto* device_columns = session_.tile.reserve<ColumnSums>(columns.size());
        auto* device_outcomes = session_.partials.reserve<OutcomeSums>(outcomes.size());
        survey_slabs(session_.stream(), stripe, width, device_clips, device_columns, device_outcomes);
        session_.download(device_columns, columns.size(), columns.data());
        session_.download(device_outcomes, outcomes.size(), outcomes.data());
        for (size_t i = 0; i < columns.size(); ++i) whole.columns[i % width].merge(columns[i]);
        for (const OutcomeSums& part : outcomes) whole.outcome.merge(part);
      });
    });
    return whole;
  }

  void fetch(const Rows& rows, double* features, Observation* observations) override {
    if (!rows.on_device) return host_->fetch(rows, features, observations);
    session_.run([&] {
      Feed(session_, Feed::Use::one_pass, rows.width()).for_each_stripe(rows, [&](const Stripe& stripe) {
        session_.download(stripe.x, stripe.count * rows.width(), features + stripe.first * rows.width());
        session_.download(stripe.observations, stripe.count, observations + stripe.first);
      });
    });
  }

  std::unique_ptr<Likelihood> likelihood(Rows rows) override { return make_likelihood(session_, std::move(rows)); }
  std::unique_ptr<Scorer> scorer(const DrawSet& draws) override { return make_scorer(session_, draws); }

 private:
  Session session_;
  std::unique_ptr<Backend> host_;  ///< For passes that are quicker than copying the rows.
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Settings& settings) { return std::make_unique<CudaBackend>(settings); }

}  // namespace logis::kernels::cuda
