// Reading, decoding, working and writing overlap: each worker takes a piece through all four, and the first and the
// last go in turn. So memory holds one piece a worker, however long the file.
#pragma once

#include "cli/tables/reader.hpp"

namespace logis::cli {

/// What is left to do with a batch once those before it are done.
using Finish = std::function<void()>;

int worker_count(const Reader& reader, int threads);

/// `work` gets each batch with its `first_row` set, and may run concurrently. The first error in the file's order is
/// the one thrown.
void for_each_batch(Reader& reader, int workers, const std::function<Finish(Batch&)>& work);

/// All the rows of the columns that a fit needs. Sets the target, if the format implies one.
Table read_table(const Source& source, TableOptions& columns, const Compute& compute, Terminal& terminal);

/// The table as parts that are read again for every request. It borrows the source.
Parts stream_parts(const Source& source, Compute compute);

/// Tells the options what this model expects.
ReadOptions reading_for(const Model& model, ReadOptions options);

/// All the rows of the columns that a model needs. With `keep_places`, an empty row is kept.
Table read_for_model(const Model& model, ReadOptions options, bool keep_places, const Compute& compute,
                     Terminal& terminal);

}  // namespace logis::cli
