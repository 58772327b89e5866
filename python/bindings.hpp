// What the parts of the module logis._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "logis/logis.hpp"

namespace logis::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro>;
using MaybeArray = std::optional<Array>;
template <class T>
using HostVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

[[noreturn]] inline void refuse(const std::string& message) { throw Error(ErrorKind::bad_input, message); }

/// Keeps the arrays alive for as long as their views.
struct Arrays {
  Arrays(Array features, MaybeArray outcome, MaybeArray trials, MaybeArray weights, MaybeArray offset);

  Array features;
  std::array<MaybeArray, 4> vectors;
  Data data;
};

/// With callbacks that cancel on Ctrl-C, and warn if the CPU takes over.
FitOptions interruptible(FitOptions options);

template <class Owner>
nb::capsule keep_alive(Owner owner) {
  return {new Owner(std::move(owner)), [](void* held) noexcept { delete static_cast<Owner*>(held); }};
}

inline nb::object to_numpy(std::vector<double> values) {
  double* start = values.data();
  const size_t count = values.size();
  return nb::ndarray<nb::numpy, double>(start, {count}, keep_alive(std::move(values))).cast();
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// As pairs of a code and a text.
nb::list to_list(const std::vector<RowNotice>& notices);

void bind_questions(nb::module_& m);
void bind_parts(nb::module_& m);
void bind_sampling(nb::module_& m);

}  // namespace logis::python
