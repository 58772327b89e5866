"""Each worked example's claim."""

import bimodal_target
import choosing_by_evidence
import lines_from_the_prior
import numpy as np
import two_classes
from helpers import assert_close

import logis


def test_the_aimed_proposal_has_the_least_variance_and_laplace_is_biased():
    found = two_classes.run(repeats=300)
    at_largest = {name: variances[-1] for name, variances in found.variances.items()}
    assert min(at_largest, key=at_largest.get) == "aimed"
    assert max(at_largest, key=at_largest.get) == "prior"
    assert at_largest["aimed"] < at_largest["posterior draws"] / 10
    for name, mean in found.means.items():
        assert abs(mean - found.truth) < 4 * np.sqrt(at_largest[name] / 300) + 0.03 * found.truth
    assert found.laplace > 1.5 * found.truth
    assert found.figure.axes


def test_weighted_prior_lines_give_the_exact_posterior_until_d_grows():
    found = lines_from_the_prior.run()
    assert abs(found.draws.log_constant - found.exact_log_evidence) < 4 * found.draws.log_constant_se
    for j, exact in enumerate(found.exact_mean):
        estimate = found.draws.expectation(lambda points, j=j: points[:, j])
        assert abs(estimate.mean - exact) < 4 * estimate.se
    assert found.sizes[0] > 500
    assert found.sizes[-1] < found.sizes[0] / 100


def test_a_narrow_proposal_in_the_trough_is_flagged_and_a_mixture_cures_it():
    found = bimodal_target.run()
    assert [draws.reliable for draws in found.values()] == [True, True, False, True]
    cure = found["mixture"].expectation(lambda x: x[:, 0] ** 2)
    assert found["mixture"].ess > 8000
    assert abs(cure.mean - bimodal_target.SECOND_MOMENT) < 4 * cure.se


def test_the_evidence_picks_the_true_degree_and_a_middling_scale():
    evidence = choosing_by_evidence.run()
    degree, scale = np.unravel_index(evidence.argmax(), evidence.shape)
    assert choosing_by_evidence.DEGREES[degree] == 3
    assert 0 < scale < len(choosing_by_evidence.SCALES) - 1


def test_a_proposal_of_ones_own_and_a_models_expectation(arrays):
    own = logis.Distribution(1, lambda count, rng: rng.exponential(2, count), lambda x: -x / 2 - np.log(2))
    draws = logis.importance_sample(lambda x: np.log(x) - x, own)
    assert abs(draws.log_constant) < 4 * draws.log_constant_se
    assert logis.monte_carlo(own).expectation(lambda x: x).reliable

    fitted = logis.BayesianLogisticRegression().fit(*arrays)
    assert_close(fitted.expectation(lambda theta: theta[:, 1]).mean, fitted.coef_[0, 0])
