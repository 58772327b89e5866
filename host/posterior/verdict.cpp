#include "host/posterior/verdict.hpp"

#include "host/base/messages.hpp"

namespace logis::host {
namespace {

constexpr double kTailIndexWithSd = 2;

std::string text_of(const Fault& fault) {
  switch (fault.kind) {
    case Fault::nan_weights: return "some weights are not numbers";
    case Fault::one_draw: return "one draw has nearly all the weight";
    case Fault::high_pareto_k:
      return fmt::format("Pareto k is {:.2f}, over its limit of {:.2f}", fault.value, fault.limit);
    case Fault::low_ess:
      return fmt::format("the effective sample size is {:.0f}, under {:.0f}", fault.value, fault.limit);
    case Fault::unfinished_tempering: return fmt::format("tempering had not finished after {} stages", fault.value);
    case Fault::no_mixing: return "the particles do not mix";
    case Fault::few_ancestors: return fmt::format("the particles descend from only {:.0f} ancestors", fault.value);
    case Fault::missed_spike: return "the draws miss a narrow mode at the prior's centre";
    case Fault::missed_mass: return "the draws miss some mass away from the prior's centre";
    case Fault::missed_scale_tail: return "the proposal misses the tail of a scale";
    case Fault::drifting_scale: return fmt::format("a scale still drifts, by {:.2f} of its sd", fault.value);
    case Fault::inexact_quadrature:
      return fmt::format("the integrals over the levels' effects err by {:.2g} nats", fault.value);
    case Fault::unexplored_tails: break;
  }
  return "only the prior bounds some coefficients, and its tails are too heavy to explore";
}

std::string text_of(const FailedRung& rung) {
  if (rung.missed_mode) return "missed part of the posterior";
  return fmt::format("was {:.0f}% efficient{}", 100 * rung.efficiency,
                     rung.pareto_k ? fmt::format(" with Pareto k {:.2f}", *rung.pareto_k) : "");
}

std::string reason_for_rung(const Inference& inference, const Prior& prior) {
  if (inference.start == Start::laplace) return "the Laplace fit is a good proposal";
  if (inference.start == Start::scales) {
    if (!inference.failed_rungs.empty()) return "the proposal " + text_of(inference.failed_rungs[0]);
    return inference.result.method == Method::smc ? "the slopes can separate the outcomes"
                                                  : "expectation propagation gives a good proposal";
  }
  std::string reason =
      prior.has_heavy_tails() ? "the prior has heavy tails" : "the coefficients are too many for the Laplace fit";
  for (const FailedRung& rung : inference.failed_rungs)
    reason = rung.start == Start::laplace ? "the Laplace proposal " + text_of(rung)
                                          : fmt::format("{}, and the refined one {}", reason, text_of(rung));
  return reason;
}

std::string cure_for(const SamplerResult& result, Method asked) {
  if (result.more_draws_help) return fmt::format("Ask for more {}, or leave that option out", option("draws"));
  if (asked == Method::automatic || asked == Method::smc)
    return "More draws will not help; use a narrower or lighter-tailed prior, or fewer coefficients";
  return fmt::format("More draws will not help; use {}", option("method", "auto"));
}

/// A heavy-tailed prior that is far narrower than the likelihood makes a spike beside a slab, and no sampler here moves
/// between the two.
void require_no_spike(const Inference& inference, const Problem& problem, const std::vector<std::string>& names) {
  constexpr double kLeastWidthShare = 0.1;  // of the likelihood's
  if (!inference.result.fault || !problem.prior.has_heavy_tails() || problem.options.method != Method::automatic ||
      problem.options.draws)
    return;
  const Vector shares = problem.prior.scale.cwiseProduct(inference.laplace.likelihood.curvature.diagonal().cwiseSqrt());
  Index j = 0;
  if (!((shares.array() > 0).select(shares, HUGE_VAL).minCoeff(&j) < kLeastWidthShare)) return;
  refuse(
      "the prior on {} is {:.0f} times narrower than these data can resolve, and its heavy tails then give the "
      "posterior "
      "modes that cannot be sampled together; widen it with {}, or use {}",
      quote(names[to_size(j)]), 1 / shares[j], option("prior-scale"), option("prior", "laplace"));
}

void add_identification_notices(const Identification& found, const Prior& prior, const std::vector<std::string>& names,
                                std::vector<Notice>& notices) {
  const auto named = [&](const std::vector<Index>& indices, bool with_intercept) {
    std::vector<std::string> list;
    for (const Index j : indices) {
      if (with_intercept || indices.size() == 1 || names[to_size(j)] != kInterceptName)
        list.push_back(names[to_size(j)]);
    }
    return quote_list(list);
  };
  if (!found.dependent.empty()) {
    notices.push_back(notice(NoticeCode::dependent_columns,
                             "linearly dependent columns: {}; only the prior tells their coefficients apart",
                             named(found.dependent, true)));
  }
  if (!found.separating.empty()) {
    notices.push_back(notice(NoticeCode::separation,
                             "the outcome is separated by {}; only the prior keeps such coefficients finite",
                             named(found.separating, false)));
  }
  if (!found.pivots.empty() && prior.tail_index() <= kTailIndexWithSd) {
    notices.push_back({NoticeCode::no_moments,
                       "under this prior those coefficients may have no mean or sd; use their medians and intervals"});
  }
}

void add_notices(const Inference& inference, const Problem& problem, const std::vector<std::string>& names,
                 Summary& summary) {
  std::vector<Notice>& notices = summary.notices;
  const bool sampled = inference.result.method != Method::laplace;
  if (!sampled && !inference.laplace.converged)
    notices.push_back({NoticeCode::mode_not_found, "the search for the mode did not converge"});
  if (names.size() > summary.rows) {
    notices.push_back(
        notice(NoticeCode::more_coefficients_than_rows,
               "there are more coefficients ({}) than rows ({}), so the prior decides much of the posterior",
               names.size(), summary.rows));
  }
  add_identification_notices(inference.identification, problem.prior, names, notices);
  if (problem.jitter > 0) {
    notices.push_back(notice(
        NoticeCode::singular_curvature,
        "the curvature is nearly singular, so the proposal has a jitter of {:g} times its diagonal", problem.jitter));
  }
  if (problem.options.compute.kernel == Kernel::fused && summary.kernel != "fused" && sampled) {
    notices.push_back(
        notice(NoticeCode::kernel_unavailable,
               "{} needs mixed precision, at most 256 coefficients and compute capability 8.0, so cuBLAS did the work",
               option("kernel", "fused")));
  }
}

}  // namespace

std::string verdict(const std::optional<Fault>& fault, std::string_view cure, double ess,
                    std::optional<double> pareto_k) {
  if (fault) return fmt::format("unreliable: {}. {}", text_of(*fault), cure);
  return fmt::format("reliable: {:.0f} effective draws{}", ess,
                     pareto_k ? fmt::format(", Pareto k {:.2f}", *pareto_k) : "");
}

void describe(const Inference& inference, const Problem& problem, const std::vector<std::string>& names,
              Summary& summary) {
  require_no_spike(inference, problem, names);
  constexpr std::array kStartNames{"laplace", "ep", "prior", "ep"};
  constexpr std::array kArithmeticNames{"mixed", "single", "double"};
  const SamplerResult& result = inference.result;
  const Method asked = problem.options.method;
  summary.method = kMethodNames.at(static_cast<size_t>(result.method));
  summary.proposal = kStartNames.at(static_cast<size_t>(inference.start));
  summary.reason = asked == Method::automatic ? reason_for_rung(inference, problem.prior) : "as asked";
  if (result.tempering_stages > 0) summary.reason += "; " + count_of(result.tempering_stages, "tempering stage");
  summary.df = result.proposal_df;
  summary.device = result.computation.device;
  summary.kernel = result.computation.kernel;
  summary.precision = kArithmeticNames.at(static_cast<size_t>(result.computation.arithmetic));
  summary.audit_error = result.computation.audit_error;
  summary.seed = problem.options.seed;
  summary.draws = to_size(result.sample.count());
  summary.ess = result.ess;
  summary.pareto_k = result.pareto_k;
  if (result.log_evidence_se)
    summary.log_evidence_se = std::hypot(*result.log_evidence_se, result.computation.thinning.log_evidence);
  summary.verdict = "approximate: a Gaussian at the mode, with no check of how well it fits";
  if (result.ess) {
    const Notice line{NoticeCode::unreliable,
                      verdict(result.fault, cure_for(result, asked), *result.ess, result.pareto_k)};
    summary.reliable = !result.fault;
    summary.verdict = line.text();
    if (result.fault) summary.fault = line;
  }
  add_notices(inference, problem, names, summary);
}

}  // namespace logis::host
