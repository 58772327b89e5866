// The map from a standard draw to a multilevel model's parameters. Its last coordinates give the hyperparameters,
// through their quantile maps. Then each block of parameters is drawn in turn, given the scales and the blocks before
// it, from the Gaussian that the sites leave. Nothing is factorised for a draw: it is products and work on each cell.
//
// All matrices have a row for each draw.
#pragma once

#include "host/multilevel/scale_marginal.hpp"

namespace logis::host {

class ScaledTransport {
 public:
  /// Where outcomes are nearly separated, slopes grow in step with their learnt scale, which fixed sites do not
  /// foresee. A stretched transport multiplies them by it, and takes the scale from its prior.
  ScaledTransport(const Arrangement& model, const ConditionalGaussian& at, bool is_stretched, int threads);

  /// Some draws on their way, with all that their gradients need.
  struct Path {
    Matrix hyperparameters;
    Matrix points;
    Vector log_density;  ///< Of the prior, with the log Jacobian.

    Matrix map_slopes, map_bends;
    std::vector<Matrix> relative_loadings;  ///< For each set, against the loading that the sites were fitted at.
    Vector stretches;                       ///< What the slopes are then multiplied by.
    Matrix standard;                        ///< The parameters as multiples of their own loading,
    Matrix rotated, pulls, noise, sds;      ///< and along each block's axes, with what made them.
  };

  Path forward(const Matrix& draws) const;

  /// The gradients in the draws, from the log-likelihood's in the points.
  Matrix backward(const Path& path, const MatrixRef& point_gradients) const;

 private:
  /// One effect of one set, or the parameters with a fixed prior.
  struct Block {
    Index first = 0, size = 0;
    size_t set = 0;
    Index effect = 0;
    Matrix axes;         ///< Empty for the parameters' own.
    Matrix mixing;       ///< From the draws to the noise, and lower triangular. A set's block has the next instead,
    Batch float_mixing;  ///< unless it has axes, along which the noise is the draws.
    Matrix regression;   ///< From the deviations of the blocks drawn before, to the change in `centre`.
    Eigen::RowVectorXd centre;      ///< For a set's block the likelihood's shift, and else the mean.
    Eigen::RowVectorXd precisions;  ///< The likelihood's.
    Index end() const { return first + size; }
  };

  Block conditional(Index first, Index size, int threads) const;
  void add_block(size_t set, Index effect, int threads);

  void draw_hyperparameters(const Matrix& draws, Path& path) const;
  void draw_block(const Block& block, const Matrix& draws, Matrix& deviations, Path& path) const;

  /// In the standardised parameters, in `standard`, in each set's relative loadings, and in the draws.
  struct Gradients {
    Matrix parameters, standard;
    std::vector<Matrix> loadings;
    Matrix draws;
  };
  void pull_back_block(const Block& block, const Path& path, Gradients& gradients) const;
  void pull_back_hyperparameters(const Path& path, const MatrixRef& point_gradients, Gradients& gradients) const;

  const Arrangement& model_;
  const ConditionalGaussian& at_;
  bool is_stretched_;
  std::vector<QuantileMap> maps_;
  std::vector<Matrix> inverse_loadings_;
  std::vector<Block> blocks_;  ///< In the order that they are drawn.
  Block fixed_;
  double log_constant_ = 0;
};

}  // namespace logis::host
