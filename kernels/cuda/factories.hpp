// What the backend is assembled from.
#pragma once

#include "kernels/cuda/session.hpp"

namespace logis::kernels::cuda {

std::unique_ptr<DrawEngine> make_draw_engine(Session& session);
std::unique_ptr<Likelihood> make_likelihood(Session& session, Rows rows);
std::unique_ptr<GroupedLikelihood> make_grouped_likelihood(Session& session, const GroupedRows& rows);
std::unique_ptr<Scorer> make_scorer(Session& session, const DrawSet& draws);

// These must be called from `Session::run`.

void fill_normals(cudaStream_t stream, const RandomKey& key, Cells<float> out);

/// The next wait checks it.
void run_on_device(Session& session, const steps::Step& step);

ColumnStatistics column_statistics_on_device(Session& session, const Rows& rows, std::span<const Clip> clips);

}  // namespace logis::kernels::cuda
