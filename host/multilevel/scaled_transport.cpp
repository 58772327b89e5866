// Along one axis of a block, the sites' likelihood of a standardised parameter x has some precision h and shift r. Its
// prior is x = m + s a for a standard normal a, where s is the relative sd and m comes from correlated effects. So
// given the scales, a has the sd d = 1 / sqrt(1 + h s^2) and the mean d^2 s (r - h m). That bracket is its *pull*.
#include "host/multilevel/scaled_transport.hpp"

#include <numbers>
#include <utility>

#include "host/base/eigenvectors.hpp"

namespace logis::host {
namespace {

/// An empty matrix stands for the identity.
Matrix times(const MatrixRef& rows, const Matrix& by) { return by.size() == 0 ? Matrix(rows) : product(rows, by, 1); }
Matrix times_transposed(const MatrixRef& rows, const Matrix& by) {
  return by.size() == 0 ? Matrix(rows) : product(rows, by.transpose(), 1);
}

/// Each of some lower triangles after a square, of which only the lower triangle is kept.
Matrix square_times(const Matrix& square, const Matrix& triangles) {
  Matrix out = Matrix::Zero(triangles.rows(), triangles.cols());
  for (Index a = 0; a < square.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      for (Index k = b; k < square.rows(); ++k) {
        if (square(a, k) != 0) out.col(in_triangle(a, b)) += square(a, k) * triangles.col(in_triangle(k, b));
      }
    }
  }
  return out;
}

/// Rows times a lower triangle or its transpose, in panels that skip most of the zeros.
Matrix times_triangle(const MatrixRef& rows, const Batch& lower, bool transposed) {
  constexpr Index kPanelColumns = 256;
  if (lower.size() == 0) return rows;
  const Batch narrowed = rows.cast<float>();
  const Index size = lower.rows();
  Matrix out(rows.rows(), size);
  for (Index first = 0; first < size; first += kPanelColumns) {
    const Index width = std::min(kPanelColumns, size - first);
    out.middleCols(first, width) =
        (transposed
             ? product(narrowed.leftCols(first + width), lower.block(first, 0, width, first + width).transpose(), 1)
             : product(narrowed.rightCols(size - first), lower.block(first, first, size - first, width), 1))
            .cast<double>();
  }
  return out;
}

}  // namespace

ScaledTransport::ScaledTransport(const Arrangement& model, const ConditionalGaussian& at, bool is_stretched,
                                 int threads)
    : model_(model), at_(at), is_stretched_(is_stretched) {
  std::vector<const ParameterSet*> by_hyperparameter;
  for (const ParameterSet& set : model.sets) {
    by_hyperparameter.push_back(&set);
    inverse_loadings_.emplace_back(set.scale.covariance.loading(at.hyperparameters_of(set))
                                       .triangularView<Eigen::Lower>()
                                       .solve(Matrix::Identity(set.effects(), set.effects())));
  }
  std::ranges::sort(by_hyperparameter, {}, [](const ParameterSet* set) { return set->scale.first_hyperparameter; });
  for (const ParameterSet* set : by_hyperparameter)
    append(maps_, scale_maps(at, *set, is_stretched && set->scale.kind == LearntScale::slopes));
  for (size_t set = model.sets.size(); set-- > 0;) {
    for (Index a = 0; a < model.sets[set].effects() && !model.sets[set].is_integrated(); ++a)
      add_block(set, a, threads);
  }
  fixed_ = conditional(0, model.fixed_prior.size(), threads);
  log_constant_ += fixed_.mixing.diagonal().array().log().sum();
}

ScaledTransport::Block ScaledTransport::conditional(Index first, Index size, int threads) const {
  // The factor is upper triangular, and its transpose times the precision is its inverse.
  const Matrix& factor = at_.gaussian.factor;
  const Index end = first + size;
  Block block{.first = first, .size = size, .mixing = factor.block(first, first, size, size).transpose()};
  const Matrix coupling =
      product(at_.precision.bottomLeftCorner(factor.rows() - end, end), factor.block(0, first, end, size), threads);
  block.regression = -product(coupling, block.mixing, threads);
  block.centre = at_.gaussian.mean.segment(first, size);
  return block;
}

void ScaledTransport::add_block(size_t set, Index effect, int threads) {
  Block block = conditional(model_.sets[set].first_of(effect), model_.sets[set].count, threads);
  block.set = set;
  block.effect = effect;
  Eigen::RowVectorXd variances = block.mixing.colwise().squaredNorm();
  if (block.size <= kMostRotated) {
    Eigenvectors axes = eigenvectors(product(block.mixing.transpose(), block.mixing, threads));
    variances = axes.values.cwiseMax(std::numeric_limits<double>::epsilon() * axes.values.maxCoeff());
    block.axes = std::move(axes.vectors);
    block.regression = times(block.regression, block.axes);
    block.centre = times(block.centre, block.axes);
  } else {
    block.mixing *= variances.cwiseSqrt().cwiseInverse().asDiagonal();
    log_constant_ += block.mixing.diagonal().array().log().sum();
    constexpr double kNegligible = 1e-15;  // and would slow the products, as subnormal floats
    block.float_mixing = (block.mixing.array().abs() < kNegligible).select(0, block.mixing).cast<float>();
  }
  block.mixing = {};
  block.precisions = (variances.array().inverse() - 1).max(0);
  block.regression *= variances.cwiseInverse().asDiagonal();
  block.centre.array() /= variances.array();
  log_constant_ -= static_cast<double>(block.size) * std::log(2 * std::numbers::pi) / 2;
  blocks_.push_back(std::move(block));
}

ScaledTransport::Path ScaledTransport::forward(const Matrix& draws) const {
  const Index count = draws.rows();
  const Index parameters = model_.parameters();
  Path path{.points = Matrix(count, model_.rows.layout.point_size()),
            .log_density = Vector::Constant(count, log_constant_)};
  for (Matrix* cells : {&path.standard, &path.rotated, &path.pulls, &path.noise, &path.sds})
    cells->resize(count, parameters);
  draw_hyperparameters(draws, path);

  Matrix deviations(count, parameters);
  for (const Block& block : blocks_) draw_block(block, draws, deviations, path);
  deviations.leftCols(fixed_.size) = product(draws.leftCols(fixed_.size), fixed_.mixing, 1) +
                                     product(deviations.rightCols(parameters - fixed_.size), fixed_.regression, 1);
  path.log_density += model_.fixed_prior.log_density(fixed_.centre.transpose(), deviations.leftCols(fixed_.size));
  path.points.leftCols(parameters) = deviations.rowwise() + at_.gaussian.mean.transpose();
  apply_loadings(model_, at_, false, path.points);
  if (is_stretched_)
    path.points.middleCols(fixed_.size, model_.sets[0].count).array().colwise() *= path.stretches.array();
  return path;
}

void ScaledTransport::draw_hyperparameters(const Matrix& draws, Path& path) const {
  for (Matrix* cells : {&path.hyperparameters, &path.map_slopes, &path.map_bends})
    cells->resize(draws.rows(), model_.hyperparameters);
  for (Index k = 0; k < model_.hyperparameters; ++k) {
    for (Index s = 0; s < draws.rows(); ++s) {
      const QuantileMap::Image image = maps_[to_size(k)](draws(s, model_.parameters() + k));
      path.hyperparameters(s, k) = image.value;
      path.map_slopes(s, k) = image.slope;
      path.map_bends(s, k) = image.curvature / image.slope;
    }
  }
  path.log_density += path.map_slopes.array().log().matrix().rowwise().sum();
  for (size_t k = 0; k < model_.sets.size(); ++k) {
    const LearntScale& scale = model_.sets[k].scale;
    const Matrix loadings = scale.covariance.loadings(scale.of(path.hyperparameters));
    path.log_density += scale.covariance.log_prior(scale.of(path.hyperparameters));
    path.relative_loadings.push_back(square_times(inverse_loadings_[k], loadings));
    if (model_.sets[k].is_integrated()) path.points.rightCols(loadings.cols()) = loadings;
  }
  if (is_stretched_) path.stretches = std::exchange(path.relative_loadings[0], Matrix::Ones(draws.rows(), 1));
}

void ScaledTransport::draw_block(const Block& block, const Matrix& draws, Matrix& deviations, Path& path) const {
  const ParameterSet& set = model_.sets[block.set];
  const Matrix& loadings = path.relative_loadings[block.set];
  const auto own = [&](Matrix& cells) { return cells.middleCols(block.first, block.size); };
  const auto relative_sd = loadings.col(in_triangle(block.effect, block.effect));

  own(deviations).setZero();
  for (Index b = 0; b < block.effect; ++b)
    own(deviations) +=
        loadings.col(in_triangle(block.effect, b)).asDiagonal() * path.standard.middleCols(set.first_of(b), block.size);
  own(path.pulls) =
      product(deviations.rightCols(block.regression.rows()), block.regression, 1).rowwise() + block.centre;
  if (block.effect > 0) own(path.pulls) -= times(own(deviations), block.axes) * block.precisions.asDiagonal();
  own(path.noise) = times_triangle(draws.middleCols(block.first, block.size), block.float_mixing, false);

  const auto s = relative_sd.array();
  // The sds multiply for a while before a logarithm is needed.
  constexpr Index kFactorsInProduct = 8;
  Eigen::ArrayXd product_of_sds = Eigen::ArrayXd::Ones(s.size());
  for (Index j = block.first; j < block.end(); ++j) {
    auto d = path.sds.col(j).array();
    d = (1 + block.precisions[j - block.first] * s.square()).sqrt().inverse();
    path.rotated.col(j) = d * (d * s * path.pulls.col(j).array() + path.noise.col(j).array());
    path.log_density.array() -= path.rotated.col(j).array().square() / 2;
    product_of_sds *= d;
    if (j % kFactorsInProduct != 0 && j + 1 < block.end()) continue;
    path.log_density.array() += product_of_sds.log();
    product_of_sds.setOnes();
  }
  own(path.standard) = times_transposed(own(path.rotated), block.axes);
  own(deviations) += relative_sd.asDiagonal() * own(path.standard);
  own(deviations).rowwise() -= at_.gaussian.mean.segment(block.first, block.size).transpose();
}

Matrix ScaledTransport::backward(const Path& path, const MatrixRef& point_gradients) const {
  const Index count = point_gradients.rows();
  const Index parameters = model_.parameters();
  Gradients gradients{point_gradients.leftCols(parameters),
                      Matrix::Zero(count, parameters),
                      {},
                      Matrix(count, parameters + model_.hyperparameters)};
  for (const Matrix& loadings : path.relative_loadings)
    gradients.loadings.emplace_back(Matrix::Zero(count, loadings.cols()));
  apply_loadings(model_, at_, true, gradients.parameters);
  if (is_stretched_)
    gradients.parameters.middleCols(fixed_.size, model_.sets[0].count).array().colwise() *= path.stretches.array();

  const Prior& prior = model_.fixed_prior;
  auto fixed = gradients.parameters.leftCols(fixed_.size);
  for (Index j = 0; j < fixed_.size; ++j) {
    fixed.col(j) += path.points.col(j).unaryExpr([&](double value) {
      return prior.shape.slope(static_cast<float>((value - prior.location[j]) / prior.scale[j])) / prior.scale[j];
    });
  }
  gradients.draws.leftCols(fixed_.size) = product(fixed, fixed_.mixing.transpose(), 1);
  gradients.parameters.rightCols(parameters - fixed_.size) += product(fixed, fixed_.regression.transpose(), 1);
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) pull_back_block(*block, path, gradients);
  pull_back_hyperparameters(path, point_gradients, gradients);
  return std::move(gradients.draws);
}

void ScaledTransport::pull_back_block(const Block& block, const Path& path, Gradients& gradients) const {
  const ParameterSet& set = model_.sets[block.set];
  const Matrix& loadings = path.relative_loadings[block.set];
  const auto own = [&](auto& cells) { return cells.middleCols(block.first, block.size); };
  const Index diagonal = in_triangle(block.effect, block.effect);
  const auto s = loadings.col(diagonal).array();

  own(gradients.standard) += loadings.col(diagonal).asDiagonal() * own(gradients.parameters);
  Matrix of_noise = times(own(gradients.standard), block.axes) - own(path.rotated);
  Matrix of_pulls(s.size(), block.size);
  Eigen::ArrayXd of_s = Eigen::ArrayXd::Zero(s.size());
  for (Index k = 0; k < block.size; ++k) {
    const Index j = block.first + k;
    const auto d = path.sds.col(j).array();
    auto scaled = of_noise.col(k).array();
    scaled *= d;
    of_pulls.col(k) = scaled * d * s;
    of_s += scaled * d * (2 * d.square() - 1) * path.pulls.col(j).array() -
            block.precisions[k] * s * d.square() * (scaled * path.noise.col(j).array() + 1);
  }
  own(gradients.draws) = times_triangle(of_noise, block.float_mixing, true);
  gradients.loadings[block.set].col(diagonal).array() +=
      of_s + own(gradients.parameters).cwiseProduct(own(path.standard)).array().rowwise().sum();
  gradients.parameters.rightCols(block.regression.rows()) += product(of_pulls, block.regression.transpose(), 1);
  if (block.effect == 0) return;

  const Matrix of_prior_mean =
      own(gradients.parameters) - times_transposed(of_pulls * block.precisions.asDiagonal(), block.axes);
  for (Index b = 0; b < block.effect; ++b) {
    const Index place = in_triangle(block.effect, b);
    gradients.loadings[block.set].col(place) +=
        of_prior_mean.cwiseProduct(path.standard.middleCols(set.first_of(b), block.size)).rowwise().sum();
    gradients.standard.middleCols(set.first_of(b), block.size) += loadings.col(place).asDiagonal() * of_prior_mean;
  }
}

void ScaledTransport::pull_back_hyperparameters(const Path& path, const MatrixRef& point_gradients,
                                                Gradients& gradients) const {
  auto out = gradients.draws.rightCols(model_.hyperparameters);
  if (is_stretched_) {
    const auto slopes = [&](const auto& cells) { return cells.middleCols(fixed_.size, model_.sets[0].count).array(); };
    gradients.loadings[0] = (slopes(point_gradients) * slopes(path.points)).rowwise().sum() / path.stretches.array();
  }
  for (size_t k = 0; k < model_.sets.size(); ++k) {
    const LearntScale& scale = model_.sets[k].scale;
    Matrix of_loadings = square_times(inverse_loadings_[k].transpose(), gradients.loadings[k]);
    if (model_.sets[k].is_integrated()) of_loadings = point_gradients.rightCols(of_loadings.cols());
    scale.of(out) = scale.covariance.gradients(scale.of(path.hyperparameters), of_loadings);
  }
  out = out.cwiseProduct(path.map_slopes) + path.map_bends;
}

}  // namespace logis::host
