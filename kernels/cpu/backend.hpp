#pragma once

#include "kernels/backend.hpp"

namespace logis::kernels::cpu {

/// `cache_bytes` is the most that a likelihood may keep of its packed rows between passes.
std::unique_ptr<Backend> make_backend(int threads, size_t cache_bytes = ~size_t{0});

std::unique_ptr<Likelihood> make_likelihood(Rows rows, int threads, size_t cache_bytes);
std::unique_ptr<Scorer> make_scorer(const DrawSet& draws, int threads);
std::unique_ptr<GroupedLikelihood> make_grouped_likelihood(const GroupedRows& rows, int threads);

/// Draws the integrated grouping's effects given each point: points x (levels x effects). A node of a randomly placed
/// lattice, picked by its share of the integral, is an exact draw as far as the lattice integrates exactly.
void draw_effects(const GroupedRows& rows, Cells<const double> points, const Quadrature& lattice, bool in_double,
                  const RandomKey& key, Cells<float> out, int threads);

/// The SIMD instruction set in use, such as "AVX2".
std::string instruction_set();

/// Roughly, on one core with that instruction set.
double products_per_second();

}  // namespace logis::kernels::cpu
