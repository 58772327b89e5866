// The normal's part of the dynamics is an exact rotation, and only the log ratio kicks the momentum. So a target that
// is nearly normal takes few steps, however many coefficients it has.
#include "host/inference/hamiltonian.hpp"

namespace logis::host {
namespace {

constexpr double kPathAngle = 1.7;  // about a quarter turn, after which a normal has forgotten its start
constexpr double kWantedAcceptance = 0.75;
constexpr double kAdaptationRate = 1.5;
constexpr double kMostLeapfrogSteps = 200;

/// A path whose normal energy ends over this has diverged.
double energy_limit(size_t width) { return 1e3 + 20 * static_cast<double>(width); }

}  // namespace

kernels::Values Hamiltonian::log_ratios(const kernels::Draws& positions) {
  kernels::Values values = target_.log_density(positions, 1);
  problem_.draws().run(steps::LogRatioToNormal{positions, values});
  return values;
}

void Hamiltonian::move(Particles& particles, double beta) {
  using Turns = steps::ChooseTurns;
  DrawEngine& engine = problem_.draws();
  const size_t count = particles.positions.rows;
  const int step_count = static_cast<int>(std::ceil(kPathAngle / step_));
  const kernels::RandomKey key = problem_.new_key();
  const kernels::Array<float> turns = engine.make<float>(count, Turns::count);
  const kernels::Values thresholds = engine.make<double>(count);
  engine.run(Turns{thresholds, turns, key, kPathAngle / step_count});

  const kernels::Draws positions = engine.copy(particles.positions);
  const kernels::Draws momenta = problem_.normals(key, count);
  const kernels::Values accepted = engine.make<double>(count);
  const auto normal_energy = [&] {
    kernels::Values energies = engine.make<double>(count);
    engine.run(steps::NormalEnergy{positions, momenta, energies, accepted, energy_limit(positions.columns)});
    return energies;
  };
  const auto advance = [&](const kernels::Draws& gradients, double temperature, Turns::Column rotation) {
    engine.run(steps::Advance{positions, momenta, gradients, turns.column(Turns::angle), turns.column(rotation, 2),
                              static_cast<float>(temperature)});
  };
  const kernels::Values energy_before = normal_energy();
  advance(particles.positions, 0, Turns::half_cosine);  // no kick yet
  for (int step = 1; step <= step_count; ++step) {
    problem_.progress(0);
    advance(target_.gradients(positions), beta, step < step_count ? Turns::cosine : Turns::half_cosine);
  }
  gradient_count_ += static_cast<size_t>(step_count);

  // A path that diverged is refused unseen, so that it cannot trip the audit.
  const kernels::Values energy_after = normal_energy();
  engine.run(steps::Restore{positions, particles.positions, accepted});
  const kernels::Values kept_log_ratios = engine.copy(particles.log_ratios);
  engine.run(
      steps::Accept{accepted, kept_log_ratios, log_ratios(positions), energy_before, energy_after, thresholds, beta});
  engine.run(steps::Restore{positions, particles.positions, accepted});
  particles = {positions, kept_log_ratios};
  const double acceptance = engine.tally(accepted)[0].sum / static_cast<double>(count);
  step_ = std::clamp(step_ * std::exp(kAdaptationRate * (acceptance - kWantedAcceptance)),
                     kPathAngle / kMostLeapfrogSteps, kPathAngle);
}

void Hamiltonian::redraw_scales(Particles& particles, double beta) {
  using Turns = steps::ChooseTurns;
  DrawEngine& engine = problem_.draws();
  const size_t count = particles.positions.rows;
  const kernels::RandomKey key = problem_.new_key();
  const kernels::Values thresholds = engine.make<double>(count);
  engine.run(Turns{thresholds, engine.make<float>(count, Turns::count), key, 0});
  const kernels::Draws positions = engine.copy(particles.positions);
  engine.normals(key, positions.column(positions.columns - target_.scale_count(), target_.scale_count()));
  const kernels::Values accepted = engine.make<double>(count);
  engine.run(steps::Fill{accepted, 1});
  const kernels::Values kept_log_ratios = engine.copy(particles.log_ratios);
  // The offer is the normal itself, so any equal energies serve.
  engine.run(steps::Accept{accepted, kept_log_ratios, log_ratios(positions), thresholds, thresholds, thresholds, beta});
  engine.run(steps::Restore{positions, particles.positions, accepted});
  particles = {positions, kept_log_ratios};
}

}  // namespace logis::host
