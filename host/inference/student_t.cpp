#include "host/inference/student_t.hpp"

#include <numbers>

namespace logis::host {

void to_student_t(kernels::DrawEngine& engine, kernels::Cells<float> normals, double df,
                  const kernels::RandomKey& key) {
  if (df == HUGE_VAL) return;
  const kernels::Array<float> radii = engine.make<float>(normals.rows);
  engine.run(kernels::steps::StudentRadii{radii, key, df});
  engine.run(kernels::steps::ScaleDraws{normals, radii});
}

void to_student_t_log_density(kernels::DrawEngine& engine, kernels::Cells<double> squared_radii, size_t width,
                              double df) {
  using kernels::log_gamma;
  const double half = static_cast<double>(width) / 2;
  const double log_normaliser =
      df == HUGE_VAL ? -half * std::log(2 * std::numbers::pi)
                     : log_gamma(df / 2 + half) - log_gamma(df / 2) - half * std::log(df * std::numbers::pi);
  engine.run(kernels::steps::StudentDensity{squared_radii, df, half, log_normaliser});
}

}  // namespace logis::host
