"""PEER INPUT SIZE OUT: times what a user would run instead of logis, from host arrays to host arrays.

SIZE is the number of draws for a sampler, and of rows for a predictor. OUT gets the runs' seconds and answers.
Each peer uses a GPU if it sees one.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from bench import common
from bench.inputs import workload

PRIOR_SD = 2.5
PREDICT_DRAWS = 4096
KEPT_ANSWERS = 8  # more would keep a peer from reusing its memory
Run = Callable[[], Any]


def degrees_of_freedom(coefficients: int) -> int:
    return max(8, 4 * coefficients)


def tile_rows(draws: int, on_gpu: bool) -> int:
    return (1 << (29 if on_gpu else 22)) // draws


def laplace(x: Any, y: Any) -> tuple[Any, Any]:
    """Return the mode, and the lower Cholesky factor of the precision there."""
    eye, mode = np.eye(x.shape[1]) / PRIOR_SD**2, np.zeros(x.shape[1])
    while True:
        p = expit(x @ mode)
        scaled = x * np.sqrt(p * (1 - p))[:, None]
        gradient, precision = x.T @ (y - p) - eye @ mode, scaled.T @ scaled + eye
        step = np.linalg.solve(precision, gradient)
        if step @ gradient < 1e-8:
            return mode, np.linalg.cholesky(precision)
        mode = mode + step


def torch_is(x: Any, y: Any, draws: int) -> Run:
    import torch

    device = "cuda" if "PEER_NEEDS_GPU" in os.environ else "cpu"
    tile = torch.compile(lambda b, t: torch.nn.functional.logsigmoid(b @ t.T).sum(0), dynamic=False)
    d, nu = x.shape[1], degrees_of_freedom(x.shape[1])

    def run() -> Any:
        xd, yd = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
        eye, mode = torch.eye(d, dtype=xd.dtype, device=device) / PRIOR_SD**2, xd.new_zeros(d)
        while True:
            p = torch.sigmoid(xd @ mode)
            gradient = xd.T @ (yd - p) - eye @ mode
            factor = torch.linalg.cholesky(xd.T @ (xd * (p * (1 - p))[:, None]) + eye)
            step = torch.cholesky_solve(gradient[:, None], factor)[:, 0]
            if step @ gradient < 1e-8:
                break
            mode = mode + step
        g = torch.randn(draws, d + nu, dtype=torch.float64, device=device)
        u = g[:, :d] / g[:, d:].square().mean(1, keepdim=True).sqrt()
        theta = mode + torch.linalg.solve_triangular(factor, u, upper=False, left=False)
        signed, theta32 = (xd * (2 * yd - 1)[:, None]).float(), theta.float()
        log_w = sum(tile(b, theta32).double() for b in signed.split(tile_rows(draws, device == "cuda")))
        log_w += (nu + d) / 2 * torch.log1p(u.square().sum(1) / nu) - theta.square().sum(1) / (2 * PRIOR_SD**2)
        return theta.cpu().numpy(), (log_w - log_w.max()).exp().cpu().numpy()

    return run


def sample_on_host(x: Any, y: Any, draws: int, log_likelihood: Callable[[Any, Any], Any]) -> Any:
    d, nu, rng = x.shape[1], degrees_of_freedom(x.shape[1]), np.random.default_rng()
    mode, factor = laplace(x, y)
    u = rng.standard_normal((draws, d)) / np.sqrt(rng.chisquare(nu, (draws, 1)) / nu)
    theta = mode + u @ np.linalg.inv(factor)
    log_w = log_likelihood((x * (2 * y - 1)[:, None]).astype(np.float32), theta.astype(np.float32))
    log_w += (nu + d) / 2 * np.log1p((u * u).sum(1) / nu) - (theta * theta).sum(1) / (2 * PRIOR_SD**2)
    return theta, np.exp(log_w - log_w.max())


def numpy_is(x: Any, y: Any, draws: int) -> Run:
    def log_likelihood(signed: Any, theta: Any) -> Any:
        total = np.zeros(len(theta))
        for start in range(0, len(signed), 64):
            z = signed[start : start + 64] @ theta.T
            total += (np.minimum(z, 0) - np.log(1 + np.exp(-np.abs(z)))).sum(0)
        return total

    return partial(sample_on_host, x, y, draws, log_likelihood)


def jax_is(x: Any, y: Any, draws: int) -> Run:
    import jax

    tile = jax.jit(lambda b, t: jax.nn.log_sigmoid(jax.numpy.dot(b, t.T, precision="highest")).sum(0))
    step = tile_rows(draws, jax.default_backend() == "gpu")

    def log_likelihood(signed: Any, theta: Any) -> Any:
        theta = jax.device_put(theta)
        return np.sum([tile(signed[i : i + step], theta) for i in range(0, len(signed), step)], 0, dtype=np.float64)

    return partial(sample_on_host, x, y, draws, log_likelihood)


def nuts(x: Any, y: Any, draws: int, chains: int = 4) -> Run:
    """NUTS at its best: in double, started at the mode, with the Laplace covariance as its mass matrix."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import numpyro
    from numpyro import distributions, infer

    def model(x: Any, y: Any) -> None:
        theta = numpyro.sample("theta", distributions.Normal(0, PRIOR_SD).expand([x.shape[1]]))
        numpyro.sample("y", distributions.Bernoulli(logits=x @ theta), obs=y)

    (mode, factor), array = laplace(x, y), jax.numpy.asarray
    covariance = array(np.linalg.inv(factor @ factor.T))
    kernel = infer.NUTS(model, dense_mass=True, adapt_mass_matrix=False, inverse_mass_matrix=covariance)
    sizes = {"num_warmup": 100, "num_samples": draws // chains, "num_chains": chains}
    mcmc = infer.MCMC(kernel, **sizes, chain_method="vectorized", progress_bar=False, jit_model_args=True)

    def run() -> Any:
        mcmc.run(jax.random.key(0), array(x), array(y), init_params={"theta": array(np.tile(mode, (chains, 1)))})
        theta = np.asarray(mcmc.get_samples(group_by_chain=True)["theta"])
        return theta.reshape(draws, -1), np.ones(draws), numpyro.diagnostics.effective_sample_size(theta).min()

    return run


def torch_scorer(rows: Any, theta: Any, weights: Any) -> Run:
    import torch

    device = "cuda" if "PEER_NEEDS_GPU" in os.environ else "cpu"
    blocks = torch.from_numpy(rows).split(125_000 if device == "cuda" else 1000)
    theta, weights = torch.from_numpy(theta).to(device), torch.from_numpy(weights).to(device)

    def moments(block: Any) -> Any:
        p = torch.sigmoid(block @ theta.T)
        return torch.stack([(p * weights).sum(1), (p * p * weights).sum(1)], 1)

    tile = torch.compile(moments, dynamic=False)
    return lambda: torch.cat([tile(block.to(device)) for block in blocks]).cpu().numpy()


def numpy_scorer(rows: Any, theta: Any, weights: Any) -> Run:
    def moments(block: Any) -> Any:
        p = 1 / (1 + np.exp(block @ -theta.T))
        return np.column_stack([p @ weights, (p * p) @ weights])

    return lambda: np.vstack([moments(rows[start : start + 128]) for start in range(0, len(rows), 128)])


def predict(scorer: Callable[[Any, Any, Any], Run], x: Any, y: Any, count: int) -> Run:
    """Its answer is the error in the first rows' probabilities."""
    mode, factor = laplace(x, y)
    theta = mode + np.random.default_rng(0).standard_normal((PREDICT_DRAWS, len(mode))) @ np.linalg.inv(factor)
    rows, weights = np.resize(x.astype(np.float32), (count, len(mode))), np.full(PREDICT_DRAWS, 1 / PREDICT_DRAWS)
    run, exact = scorer(rows, theta.astype(np.float32), weights.astype(np.float32)), expit(rows[:100] @ theta.T).mean(1)
    return lambda: np.abs(run()[:100, 0] - exact).max()


def point_estimate(solver: str, x: Any, y: Any, _: int) -> Run:
    from sklearn.linear_model import LogisticRegression

    model, features = LogisticRegression(C=PRIOR_SD**2, solver=solver), x[:, 1:].copy()
    return lambda: np.append(model.fit(features, y).intercept_, model.coef_)


PEERS: dict[str, Callable[[Any, Any, int], Run]] = {
    "torch-is": torch_is,
    "numpy-is": numpy_is,
    "jax-is": jax_is,
    "nuts": nuts,
    "torch-predict": partial(predict, torch_scorer),
    "numpy-predict": partial(predict, numpy_scorer),
    "lbfgs": partial(point_estimate, "lbfgs"),
    "newton-cholesky": partial(point_estimate, "newton-cholesky"),
}

if __name__ == "__main__":
    peer, name, size, out = sys.argv[1:]
    features, outcomes = workload(name)
    once = PEERS[peer](np.column_stack([np.ones(len(outcomes)), features]), outcomes, int(size))
    answers: deque[Any] = deque(maxlen=KEPT_ANSWERS)
    seconds, _ = common.repeat(lambda: answers.append(once()), 3)
    Path(out).write_bytes(pickle.dumps((seconds, list(answers))))
