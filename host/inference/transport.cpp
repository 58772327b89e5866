#include "host/inference/transport.hpp"

namespace logis::host {

void Transport::write_log_jacobian(const kernels::Draws& /*draws*/, kernels::Cells<double> out) const {
  problem_.draws().run(steps::Fill{out, frame_.log_det_factor()});
}

const kernels::Multiplier<double>& Transport::to_deviations() {
  if (to_deviations_.cells.rows == 0) to_deviations_ = problem_.multiplier<double>(frame_.factor.transpose());
  return to_deviations_;
}

void Transport::write_deviations(const kernels::Draws& draws, Eigen::Ref<Batch> out) {
  DrawEngine& engine = problem_.draws();
  engine.deliver(cells_of(out), [&](kernels::Cells<float> cells) {
    engine.run(steps::RoundProduct{cells, {to_frame(draws), &to_deviations()}});
  });
}

}  // namespace logis::host
