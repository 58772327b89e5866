"""Bayesian logistic regression by importance sampling, on the CPU and on NVIDIA GPUs."""

from logis import _core
from logis._estimator import BayesianLogisticRegression
from logis._messages import DataNotice, UnreliableFitWarning
from logis._results import Device, Loo, Summary, devices

__all__ = ["BayesianLogisticRegression", "DataNotice", "Device", "Loo", "Summary", "UnreliableFitWarning", "devices"]
__version__: str = _core.version()
