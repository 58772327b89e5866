"""The library's notices as warnings."""

import warnings

WARNED_OF = ("rows_left_out", "columns_left_out", "levels_merged", "separation", "dependent_columns", "no_moments")
"""The codes of a fit's notices that are also a DataNotice."""


class UnreliableFitWarning(UserWarning):
    """The diagnostics say not to trust the posterior."""


class DataNotice(UserWarning):
    """The data were not taken as they stand, or leave a coefficient to the prior."""


class DeviceWarning(UserWarning):
    """A GPU failed, so the CPU did the work. The results are right."""


def warn_of_fallback(notice: str) -> None:
    warnings.warn(notice, DeviceWarning, stacklevel=3)
