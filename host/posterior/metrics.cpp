#include <algorithm>
#include <cmath>

#include "logis/predictor.hpp"

namespace logis {
namespace {

constexpr double kLargestLogit = 100;
constexpr double kBinsPerLogit = 1e4;
constexpr size_t kBinsInPage = 1024;
constexpr double kLeastComplement = 1e-16;  // the least 1 - p that a double can tell from zero

}  // namespace

void Metrics::add(const Predictions& predictions) {
  for (size_t r = 0; r < predictions.successes.size(); ++r) {
    const double p = predictions.p[r];
    const double successes = predictions.successes[r];
    const double failures = predictions.failures[r];
    if (std::isnan(p) || successes + failures == 0) continue;
    const double log_p = std::log(std::max(p, 1e-300));
    const double log_q = std::log(std::max(1 - p, kLeastComplement));
    successes_ += successes;
    failures_ += failures;
    log_loss_ -= successes * log_p + failures * log_q;
    brier_ += successes * (1 - p) * (1 - p) + failures * p * p;
    correct_ += p > 0.5 ? successes : failures;

    const auto bin = static_cast<size_t>((std::max(log_p - log_q, -kLargestLogit) + kLargestLogit) * kBinsPerLogit);
    histogram_.resize(std::max(histogram_.size(), bin / kBinsInPage + 1));
    histogram_[bin / kBinsInPage].resize(kBinsInPage);
    std::array<double, 2>& counts = histogram_[bin / kBinsInPage][bin % kBinsInPage];
    counts[0] += failures;
    counts[1] += successes;
  }
}

double Metrics::auc() const {
  double lower_failures = 0;
  double ordered_pairs = 0;
  for (const auto& page : histogram_) {
    for (const auto& [failures, successes] : page) {
      ordered_pairs += successes * (lower_failures + failures / 2);
      lower_failures += failures;
    }
  }
  return ordered_pairs / (successes_ * failures_);
}

}  // namespace logis
