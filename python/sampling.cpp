// Expectations, tail probabilities and the general sampler.
#include <nanobind/stl/function.h>

#include "python/bindings.hpp"

namespace logis::python {
namespace {

nb::tuple to_tuple(const Expectation& found) {
  return nb::make_tuple(found.mean, found.se, found.pareto_k, found.reliable);
}

std::span<const double> span_of(const HostVector<double>& values) { return {values.data(), values.size()}; }

std::vector<double> from_numpy(const nb::object& array) {
  const auto values = nb::cast<HostVector<double>>(array);
  return {values.data(), values.data() + values.size()};
}

/// nanobind's std::function takes the GIL to be copied or destroyed. Sampling itself holds it.
LogDensity log_density_of(std::function<nb::object(nb::object)> function) {
  return [function = std::move(function)](std::span<const double> points) {
    return from_numpy(function(to_numpy({points.begin(), points.end()})));
  };
}

template <class Rows>
nb::list tails(const Model& model, const Rows& training, const Rows& points, double below, size_t draws,
               const NamedOptions& options) {
  const TailOptions chosen{below, draws, options.fit.seed, interruptible(options.fit).compute};
  nb::list all;
  for (const Expectation& found : without_gil([&] { return tail_probabilities(model, training, points, chosen); }))
    all.append(to_tuple(found));
  return all;
}

}  // namespace

void bind_sampling(nb::module_& m) {
  m.def("expectation", [](const Model& model, const HostVector<double>& values) {
    return to_tuple(expectation(model, span_of(values)));
  });
  m.def("tails", tails<Table>);
  m.def("tails",
        [](const Model& model, const Arrays& training, const Arrays& points, double below, size_t draws,
           const NamedOptions& options) { return tails(model, training.data, points.data, below, draws, options); });

  nb::class_<Distribution>(m, "Distribution")
      .def("__init__",
           [](Distribution* self, size_t size, std::function<nb::object(size_t, std::uint64_t)> draw,
              std::function<nb::object(nb::object)> log_density) {
             const auto draw_points = [draw = std::move(draw)](size_t count, std::uint64_t seed) {
               return from_numpy(draw(count, seed));
             };
             new (self) Distribution{size, draw_points, log_density_of(std::move(log_density))};
           })
      .def_ro("size", &Distribution::size)
      .def("log_density",
           [](const Distribution& self, const HostVector<double>& points) {
             if (points.size() % self.size != 0) refuse("the points have the wrong number of dimensions");
             return to_numpy(self.log_density(span_of(points)));
           })
      .def_static("normal", &Distribution::normal)
      .def_static("student_t", &Distribution::student_t)
      .def_static("mixture", &Distribution::mixture);

  nb::class_<WeightedDraws>(m, "WeightedDraws")
      .def("arrays",
           [](const WeightedDraws& self) {
             return nb::make_tuple(to_numpy(self.points), to_numpy(self.log_weights), to_numpy(self.weights));
           })
      .def("expectation", [](const WeightedDraws& self,
                             const HostVector<double>& values) { return to_tuple(self.expectation(span_of(values))); })
      .def_ro("log_constant", &WeightedDraws::log_constant)
      .def_ro("log_constant_se", &WeightedDraws::log_constant_se)
      .def_ro("ess", &WeightedDraws::ess)
      .def_ro("pareto_k", &WeightedDraws::pareto_k)
      .def_ro("reliable", &WeightedDraws::reliable)
      .def_ro("verdict", &WeightedDraws::verdict);

  m.def("importance_sample", [](std::function<nb::object(nb::object)> target, const Distribution& proposal,
                                size_t draws, std::uint64_t seed, bool normalised) {
    return importance_sample(log_density_of(std::move(target)), proposal, {draws, seed, normalised});
  });
  m.def("monte_carlo", [](const Distribution& target, size_t draws, std::uint64_t seed) {
    return monte_carlo(target, {draws, seed});
  });
}

}  // namespace logis::python
