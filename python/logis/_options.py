"""An estimator's parameters, which follow from the library's declarations of its options."""

import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from logis import _core

_Group = _core.OptionGroup
_DECLARED = {option.name.replace("-", "_"): option for option in _core.option_list()}


def _default(option: _core.OptionInfo) -> Any:
    """Those for tables are None, since to set one is to say that an array is a table."""
    if option.is_toggle:
        return False
    if not option.default_value or option.group in (_Group.columns, _Group.reading):
        return None
    return float(option.default_value) if option.is_number else option.default_value


def _in_groups(*groups: _core.OptionGroup) -> tuple[str, ...]:
    return tuple(name for name, option in _DECLARED.items() if option.group in groups)


# The method `loo` and the parameter `random_state` take the place of two options.
_PARAMETERS = {name: option for name, option in _DECLARED.items() if name not in ("loo", "seed")}
DEFAULTS = {name: _default(option) for name, option in _PARAMETERS.items()} | {
    "class_weight": None,
    "random_state": None,
}

SIGNATURE = inspect.Signature(
    [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    + [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value) for name, value in DEFAULTS.items()]
)
HELP = "\n".join(f"{name} : {option.placeholder or 'bool'}\n    {option.help}" for name, option in _PARAMETERS.items())

COMPUTE = (*_in_groups(_Group.machine, _Group.reading), "letter_case")
"""Those that prediction uses too."""

FOR_TABLES = (*(name for name in _in_groups(_Group.columns) if name != "positive"), "na")
"""Setting one of these makes a table of an array."""


def options_of(parameters: Mapping[str, Any]) -> _core.Options:
    """A parameter that is at its default counts as not given."""
    options = _core.Options()
    for name, value in parameters.items():
        if value is None or (isinstance(value, str | numbers.Real) and value == DEFAULTS.get(name)):
            continue
        for text in _texts(_DECLARED[name], value):
            options.set(name, text)
    return options


def seed_of(random_state: Any) -> int:
    """None is the command line's fixed default, so that a fit repeats."""
    if random_state is None:
        return 1
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if hasattr(random_state, "integers"):
        return int(random_state.integers(2**63))
    return int(check_random_state(random_state).randint(2**31))


def _texts(option: _core.OptionInfo, value: Any) -> list[str]:
    if option.is_toggle:
        return ["true" if value else "false"]
    if isinstance(value, str | numbers.Real) or not option.takes_many:
        return [str(value)]
    if not isinstance(value, Mapping):
        return [str(item) for item in value]
    return [f"{key}={','.join(map(str, item)) if np.ndim(item) else item}" for key, item in value.items()]
