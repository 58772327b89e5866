"""Warnings, and the library's messages with its flags spelt as parameters."""

import re
import warnings

_QUOTED_OR_FLAG = re.compile(r"(?<!\w)'[^']*'|--([a-z]+(?:-[a-z]+)*)")


class UnreliableFitWarning(UserWarning):
    """The diagnostics say not to trust the posterior."""


class DataNotice(UserWarning):
    """Rows or columns were left out, or could not be scored."""


class DeviceWarning(UserWarning):
    """A GPU failed, so the CPU did the work. The results are right."""


def warn_of_fallback(notice: str) -> None:
    warnings.warn(in_python_terms(notice), DeviceWarning, stacklevel=3)


def in_python_terms(message: str | bytes) -> str:
    text = message if isinstance(message, str) else message.decode(errors="replace")
    return _QUOTED_OR_FLAG.sub(lambda found: f"`{found[1].replace('-', '_')}`" if found[1] else found[0], text)
