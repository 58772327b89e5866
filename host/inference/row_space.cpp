#include "host/inference/row_space.hpp"

#include <Eigen/QR>

namespace logis::host {

RowSpace::RowSpace(FetchedRows rows, Prior prior)
    : prior_(std::move(prior)), small_{rows.observations.size(), {}, std::move(rows.observations)} {
  const Index count = to_index(small_.width);
  Eigen::Map<Matrix> transposed(rows.features.data(), prior_.size(), count);
  for (Index r = 0; r < count; ++r) small_.observations[to_size(r)].offset += transposed.col(r).dot(prior_.location);
  transposed.array().colwise() *= prior_.scale.array();
  const Eigen::HouseholderQR<Eigen::Ref<Matrix>> qr(transposed);
  basis_ = qr.householderQ() * Matrix::Identity(prior_.size(), count);
  const Matrix triangle = qr.matrixQR().topRows(count).triangularView<Eigen::Upper>();
  small_.features = to_std(span_of(triangle));
}

Problem RowSpace::small_problem(const FitOptions& options, int device, int threads) {
  const Index size = basis_.cols();
  small_rows_.emplace(small_.view()).start(on_cpu(options.compute), {});
  return {*small_rows_,
          Prior::unit(size),
          Matrix::Map(small_.features.data(), size, size).cwiseAbs().rowwise().maxCoeff(),
          options,
          device,
          threads};
}

void RowSpace::expand(Problem& problem, Sample& sample) const {
  constexpr Index kRows = 512;
  const kernels::RandomKey key = problem.new_key();
  const Eigen::MatrixXf basis = basis_.cast<float>();
  Batch deviations(sample.stored(), prior_.size());
  for (Index first = 0; first < sample.stored(); first += kRows) {
    problem.report("drawing from the prior", static_cast<double>(first) / static_cast<double>(sample.stored()));
    Batch noise(std::min(kRows, sample.stored() - first), prior_.size());
    problem.draws().deliver(cells_of(noise),
                            [&](kernels::Cells<float> cells) { problem.draws().normals(key + to_size(first), cells); });
    const Batch correction = sample.deviations.middleRows(first, noise.rows()) - product(noise, basis, problem.threads);
    deviations.middleRows(first, noise.rows()) =
        (noise + product(correction, basis.transpose(), problem.threads)) * prior_.scale.cast<float>().asDiagonal();
  }
  sample.deviations = std::move(deviations);
  sample.centre = prior_.location + prior_.scale.cwiseProduct(basis_ * sample.centre);
}

}  // namespace logis::host
