"""Arrays as the library's views: NumPy's in place, and those on a GPU through DLPack."""

import sys
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.utils import check_array

from logis import _core

_DLPACK_GPU_TYPES = (2, 13)  # CUDA, and CUDA's managed memory
_DEFAULT_STREAM = 1  # in DLPack's numbering; the library waits for that stream
_MATRIX_TYPES = (np.float64, np.float32, np.uint8)
_VIEWABLE = ("float64", "float32", "uint8", "bool")


def gpu_of(array: Any) -> int | None:
    """Return the index of the GPU that holds the array, if one does."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, index = array.__dlpack_device__()
    return int(index) if kind in _DLPACK_GPU_TYPES else None


def namespace_of(array: Any) -> Any:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    return sys.modules["torch" if hasattr(array, "detach") else type(array).__module__.partition(".")[0]]


def detached(array: Any) -> Any:
    """PyTorch will not lend a tensor that records gradients."""
    return array.detach() if hasattr(array, "detach") else array


def unmasked(array: Any) -> Any:
    """A masked cell is a missing one."""
    if not isinstance(array, np.ma.MaskedArray):
        return array
    if not np.ma.is_masked(array):
        return array.data
    return np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)


def as_matrix(X: Any, *, for_fit: bool) -> Any:
    """Return a GPU array, a CSR matrix or a NumPy array. Checking the cells is left to the library's own pass."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _MATRIX_TYPES:
        return X  # check_array would only take longer than a small prediction does
    X = unmasked(detached(X))
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError("X is an array of dates or durations, whose unit would be lost; pass it as a data frame")
    if hasattr(X, "collect"):
        raise ValueError("X is a lazy frame; collect it first")
    if gpu_of(X) is not None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, not {X.ndim}")
        return X
    return check_array(
        X,
        accept_sparse="csr",
        dtype=list(_MATRIX_TYPES),
        ensure_all_finite=False,
        ensure_min_samples=int(for_fit),
        input_name="X",
    )


def lend(array: Any, gpu: int | None) -> object:
    """Return what the extension can view, on that GPU or else on the host."""
    if array is None:
        return None
    array = detached(array)
    if gpu_of(array) is None:
        values = np.asarray(unmasked(array))
        if gpu is not None:
            if values.ndim != 1:
                raise ValueError("y, trials, sample_weight and offset must have one dimension")
            return _core.to_device(np.ascontiguousarray(values, dtype=np.float64), gpu)
        viewable = values.dtype.name in _VIEWABLE and values.dtype.isnative and values.flags.aligned
        return values if viewable else values.astype(np.float64)
    xp = namespace_of(array)
    if not str(array.dtype).endswith(_VIEWABLE):
        array = xp.asarray(array, dtype=xp.float32 if str(array.dtype).endswith("16") else xp.float64)
    # PyTorch and CuPy lend an array only from its own device.
    current = (
        xp.cuda.device(array.device)
        if xp.__name__ == "torch"
        else array.device
        if xp.__name__ == "cupy"
        else nullcontext()
    )
    with current:
        return array.__dlpack__(stream=_DEFAULT_STREAM)


class _Finished:
    """A DLPack capsule whose values are already computed, so that no stream need wait for them."""

    def __init__(self, capsule: object, gpu: int) -> None:
        self._capsule, self._gpu = capsule, gpu

    def __dlpack__(self, **_: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_GPU_TYPES[0], self._gpu


def adopt(capsule: object, like: Any, gpu: int) -> Any:
    """Return the capsule's values as an array of the caller's own library."""
    return namespace_of(like).from_dlpack(_Finished(capsule, gpu))
