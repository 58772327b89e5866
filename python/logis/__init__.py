"""Bayesian logistic regression by importance sampling, on the CPU and on NVIDIA GPUs."""

from logis import _core
from logis._estimator import BayesianLogisticRegression
from logis._messages import DataNotice, DeviceWarning, UnreliableFitWarning
from logis._results import Device, Expectation, Loo, Summary, devices, release_gpu_memory
from logis._sampling import Distribution, Mixture, Normal, StudentT, WeightedDraws, importance_sample, monte_carlo

__all__ = [
    "BayesianLogisticRegression",
    "DataNotice",
    "Device",
    "DeviceWarning",
    "Distribution",
    "Expectation",
    "Loo",
    "Mixture",
    "Normal",
    "StudentT",
    "Summary",
    "UnreliableFitWarning",
    "WeightedDraws",
    "devices",
    "importance_sample",
    "monte_carlo",
    "release_gpu_memory",
]
__version__: str = _core.version()
