"""A stand-in for CuPy, whose arrays the emulated GPU owns, and a fit and a prediction with it."""

import ctypes
import sys

import numpy as np

import logis
from logis import _core

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def tensor_of(capsule):
    """DLTensor starts with the address, the device's type and index, the dimensions, the type, the shape."""
    return (ctypes.c_int64 * 4).from_address(capsule_pointer(capsule, b"dltensor"))


class GpuArray:
    def __init__(self, capsule, shape=None):
        tensor = tensor_of(capsule)
        assert tensor[1] == 2
        self._capsule = capsule
        memory = (ctypes.c_double * ctypes.c_int64.from_address(tensor[3]).value).from_address(tensor[0])
        self.host = np.frombuffer(memory).reshape(shape or -1)
        self.shape, self.ndim, self.dtype = self.host.shape, self.host.ndim, self.host.dtype

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        assert stream == 1
        capsule = self.host.__dlpack__()
        tensor_of(capsule)[1] = 2
        return capsule

    def __getitem__(self, index):
        return asarray(self.host[index])

    def __eq__(self, other):
        return asarray(self.host == other)

    def __gt__(self, other):
        return asarray(self.host > other)

    def __or__(self, other):
        return asarray(np.maximum(self.host, other.host))

    def __rsub__(self, other):
        return asarray(other - self.host)

    def __getattr__(self, name):
        if name not in ("min", "max", "all", "any"):
            raise AttributeError(name)
        return lambda: getattr(self.host, name)()


def asarray(values):
    return GpuArray(_core.to_device(np.array(values, dtype=float).ravel(), 0), np.shape(values))


def from_dlpack(array):
    return GpuArray(array.__dlpack__(stream=1))


def stack(arrays, axis):
    return asarray(np.stack([array.host for array in arrays], axis))


def isnan(array):
    return asarray(np.isnan(array.host))


def where(condition, yes, no):
    return asarray(np.where(condition.host, yes, no))


def main():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(300, 3)), rng.integers(1, 3, 300)
    y = np.where(x[:, 0] + rng.logistic(size=300) > 0, 7, 3)
    on_host = logis.BayesianLogisticRegression(device="cpu", draws=1000).fit(x, y, weights)
    on_gpu = logis.BayesianLogisticRegression(draws=1000).fit(asarray(x), asarray(y), weights)
    assert on_gpu.summary()["device"] == "cuda:0"
    for method in "predict_proba", "predict_interval":
        found = getattr(on_gpu, method)(asarray(x))
        np.testing.assert_allclose(found.host, getattr(on_host, method)(x), atol=2e-3, equal_nan=False)
    labels = on_gpu.predict(asarray(x))
    assert labels.host.tolist() == on_gpu.predict(x).tolist()
    print("agree")


if __name__ == "__main__":
    main()
