#include "host/inference/row_space.hpp"

#include <Eigen/QR>

namespace logis::host {

RowSpace::RowSpace(kernels::Backend& backend, const kernels::Rows& rows, IndependentPrior prior)
    : prior_(std::move(prior)), observations_(rows.count) {
  const Index count = to_index(rows.count);
  Matrix transposed(prior_.size(), count);
  backend.fetch(rows, transposed.data(), observations_.data());
  for (Index r = 0; r < count; ++r) observations_[to_size(r)].offset += transposed.col(r).dot(prior_.location);
  transposed.array().colwise() *= prior_.scale.array();
  const Eigen::HouseholderQR<Eigen::Ref<Matrix>> qr(transposed);
  basis_ = qr.householderQ() * Matrix::Identity(prior_.size(), count);
  design_ = qr.matrixQR().topRows(count).triangularView<Eigen::Upper>().transpose();
}

kernels::Rows RowSpace::rows() const {
  const auto field = [](const double& first) {
    return kernels::ColumnBlock{&first, kernels::Element::float64, sizeof(kernels::Observation) / sizeof(double)};
  };
  const kernels::Observation& first = observations_.front();
  kernels::Rows small{
      .count = observations_.size(),
      .outcome = {field(first.successes), field(first.trials), field(first.weight), field(first.offset)}};
  small.add({design_.data(), kernels::Element::float64, 1, design_.rows(), small.count});
  return small;
}

void RowSpace::expand(Problem& problem, Sample& sample) const {
  constexpr Index kRows = 512;
  const std::uint32_t stream = problem.new_stream();
  const Eigen::MatrixXf basis = basis_.cast<float>();
  Batch deviations(sample.stored(), prior_.size());
  for (Index first = 0; first < sample.stored(); first += kRows) {
    problem.report("drawing from the prior", static_cast<double>(first) / static_cast<double>(sample.stored()));
    Batch noise(std::min(kRows, sample.stored() - first), prior_.size());
    problem.backend().normals({problem.options.seed, stream, to_size(first)}, to_size(noise.rows()),
                              to_size(noise.cols()), noise.data());
    const Batch correction = sample.deviations.middleRows(first, noise.rows()) - product(noise, basis, problem.threads);
    deviations.middleRows(first, noise.rows()) =
        (noise + product(correction, basis.transpose(), problem.threads)) * prior_.scale.cast<float>().asDiagonal();
  }
  sample.deviations = std::move(deviations);
  sample.centre = prior_.location + prior_.scale.cwiseProduct(basis_ * sample.centre);
}

}  // namespace logis::host
