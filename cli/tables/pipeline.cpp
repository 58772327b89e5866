#include "cli/tables/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "cli/tables/names.hpp"

namespace logis::cli {
namespace {

constexpr int kMostWorkers = 16;
constexpr size_t kWorkerBytes = size_t{64} << 20U;

/// Lets numbered callers through one at a time, in order.
class Turnstile {
 public:
  template <class Body>
  void pass(size_t ticket, const Body& body) {
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return next_ == ticket; });
    body();
    ++next_;
    moved_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  size_t next_ = 0;
};

/// Joins batches. A column that was read in different ways has lost spellings, and must be read again.
class TableBuilder {
 public:
  explicit TableBuilder(size_t estimated_rows) : capacity_(estimated_rows + estimated_rows / 8) {}

  void append(const Table& batch) {
    if (batch.rows == 0) return;
    if (table.rows == 0) start(batch);
    table.spelling.is_comma_separated &= batch.spelling.is_comma_separated;
    for (size_t k = 0; k < batch.columns.size(); ++k) {
      const Column& part = batch.columns[k];
      Column& whole = table.columns[k];
      const bool marks_differ = part.decimal != 0 && whole.decimal != 0 && part.decimal != whole.decimal;
      if ((part.type != whole.type || marks_differ) && !is_mixed[k]) {
        is_mixed[k] = true;
        whole = {whole.name};
      }
      if (table.rows == 0) is_duration_.push_back(part.is_duration);
      if (is_duration_[k] != part.is_duration)
        refuse("column " + quote(part.name) + " is a duration in some parts and not in others; store it in one way");
      whole.is_duration = part.is_duration;
      if (part.decimal != 0) whole.decimal = part.decimal;
      whole.is_category |= part.is_category;
      whole.is_ordered |= part.is_ordered;
      whole.origin = std::min(whole.origin, part.origin);
      if (is_mixed[k]) continue;
      whole.numbers.insert(whole.numbers.end(), part.numbers.begin(), part.numbers.end());
      std::vector<std::int32_t> recoded;
      for (const std::string& level : part.levels) {
        const size_t known = whole.levels.size();
        recoded.push_back(builders_.at(k).code_of(level));
        if (whole.levels.size() > known) bytes += 2.0 * static_cast<double>(level.size()) + 100;
      }
      for (const std::int32_t code : part.codes)
        whole.codes.push_back(code < 0 ? -1 : recoded[static_cast<size_t>(code)]);
      bytes += static_cast<double>(8 * part.numbers.size() + 4 * part.codes.size());
    }
    table.rows += batch.rows;
  }

  Table table;
  std::vector<bool> is_mixed;
  double bytes = 0;
  std::vector<RowNotice> notices;

 private:
  void start(const Table& batch) {
    table.spelling = batch.spelling;
    table.columns.resize(batch.columns.size());
    is_mixed.resize(batch.columns.size());
    for (size_t k = 0; k < batch.columns.size(); ++k) {
      Column& whole =
          table.columns[k] = {.name = batch.columns[k].name, .type = batch.columns[k].type, .origin = Origin::values};
      if (whole.type == ColumnType::text) {
        builders_.try_emplace(k, whole);
      } else {
        whole.numbers.reserve(capacity_);
      }
    }
  }

  size_t capacity_;
  std::vector<bool> is_duration_;
  std::map<size_t, TextColumnBuilder> builders_;
};

std::unique_ptr<TableBuilder> read_columns(Reader& reader, const std::vector<ColumnNeed>& needs, const Compute& compute,
                                           Terminal& terminal) {
  reader.select({needs});
  auto builder = std::make_unique<TableBuilder>(reader.estimated_rows);
  for_each_batch(reader, worker_count(reader, compute.threads), [&](Batch& batch) -> Finish {
    return [&] {
      double row_bytes = 0;
      for (const Column& column : batch.table.columns) row_bytes += column.type == ColumnType::text ? 4 : 8;
      const auto so_far = static_cast<double>(builder->table.rows + batch.table.rows);
      const double rows = std::min(so_far / (batch.done > 0 ? batch.done : 1),
                                   std::max(so_far, static_cast<double>(reader.estimated_rows)));
      // A fit takes about half as much again.
      require_memory(1.5 * std::max(rows * row_bytes, builder->bytes),
                     fmt::format("reading about {:.0f} rows of {} columns", rows, batch.table.columns.size()), compute);
      builder->append(batch.table);
      merge(builder->notices, batch.notices);
      terminal.progress("reading", batch.done);
    };
  });
  return builder;
}

Table read_whole(const Source& source, const std::unique_ptr<Reader>& reader, const std::vector<ColumnNeed>& needs,
                 const Compute& compute, Terminal& terminal) {
  const std::unique_ptr<TableBuilder> first = read_columns(*reader, needs, compute, terminal);
  Table& table = first->table;
  if (table.rows == 0) refuse("there are no rows");
  for (const RowNotice& notice : first->notices) terminal.notice(notice.text());

  std::vector<ColumnNeed> again(needs.size(), ColumnNeed::none);
  for (size_t j = 0, k = 0; j < needs.size(); ++j) {
    if (needs[j] != ColumnNeed::none && first->is_mixed[k++]) again[j] = ColumnNeed::text;
  }
  if (std::ranges::count(again, ColumnNeed::text) > 0) {
    const std::unique_ptr<TableBuilder> second = read_columns(*source.open(), again, compute, terminal);
    if (second->table.rows != table.rows) refuse("the file changed while it was being read");
    auto text = second->table.columns.begin();
    for (size_t k = 0; k < table.columns.size(); ++k) {
      if (first->is_mixed[k]) table.columns[k] = std::move(*text++);
    }
  }

  // The columns that were not read are given as absent, so that the options mean what they did for the file.
  std::vector<Column> read = std::exchange(table.columns, {});
  for (size_t j = 0, k = 0; j < needs.size(); ++j) {
    table.columns.push_back(needs[j] == ColumnNeed::none ? Column{reader->names[j], ColumnType::unread}
                                                         : std::move(read[k++]));
  }
  return std::move(table);
}

}  // namespace

int worker_count(const Reader& reader, int threads) {
  const size_t pieces = reader.estimated_pieces == 0 ? kMostWorkers : reader.estimated_pieces;
  return std::min(thread_count(threads), static_cast<int>(std::min<size_t>(pieces, kMostWorkers)));
}

void for_each_batch(Reader& reader, int workers, const std::function<Finish(Batch&)>& work) {
  std::mutex reading;
  std::atomic<bool> stopped = false;
  size_t tickets = 0;
  size_t rows = 0;
  Turnstile counting;
  Turnstile finishing;
  std::exception_ptr first_failure;

  const auto take_pieces = [&] {
    while (true) {
      std::exception_ptr failure;
      const auto attempt = [&](const auto& step) {
        try {
          if (!failure) step();
        } catch (...) {
          failure = std::current_exception();
          stopped = true;
        }
      };
      Piece piece;
      std::unique_lock lock(reading);
      if (stopped) return;
      attempt([&] { piece = reader.next(); });
      if (!piece) stopped = true;
      if (!piece && !failure) return;
      const size_t ticket = tickets++;
      lock.unlock();

      Batch batch;
      Finish finish;
      attempt([&] { batch = std::exchange(piece, {})(); });
      counting.pass(ticket, [&] { batch.table.first_row = std::exchange(rows, rows + batch.table.rows); });
      batch.index = ticket;
      attempt([&] { finish = work(batch); });
      finishing.pass(ticket, [&] {
        if (first_failure) return;
        attempt(finish);
        first_failure = failure;
      });
    }
  };
  {
    std::vector<std::jthread> others;
    for (int worker = 1; worker < workers; ++worker) others.emplace_back(take_pieces);
    take_pieces();
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

Table read_table(const Source& source, TableOptions& columns, const Compute& compute, Terminal& terminal) {
  const std::unique_ptr<Reader> reader = source.open();
  for (const std::string& notice : reader->notices) terminal.notice(notice);
  if (columns.target.empty() && columns.formula.empty()) columns.target = reader->default_target;
  resolve_names(columns, *reader, terminal);
  return read_whole(source, reader, column_needs(columns, reader->names), compute, terminal);
}

Parts stream_parts(const Source& source, Compute compute) {
  const int threads = std::exchange(compute.threads, 1);
  compute.progress = nullptr;
  const auto ask = [&source, compute, threads](const std::string& request, const std::vector<ColumnNeed>& needs,
                                               const Parts::Take& take) {
    const std::unique_ptr<Reader> reader = source.open();
    reader->select({needs});
    const size_t affordable = compute.memory_bytes == 0
                                  ? kMostWorkers
                                  : std::clamp<size_t>(compute.memory_bytes / kWorkerBytes, 1, kMostWorkers);
    for_each_batch(
        *reader, std::min(worker_count(*reader, threads), static_cast<int>(affordable)), [&](Batch& batch) -> Finish {
          return [&take, reply = Part(std::move(batch.table), batch.index, compute).answer(request)] { take(reply); };
        });
  };
  return {source.open()->names, ask, true};
}

ReadOptions reading_for(const Model& model, ReadOptions options) {
  options.expected = model.columns();
  options.fitted = model.table_columns();
  options.has_model = true;
  return options;
}

Table read_for_model(const Model& model, ReadOptions options, bool keep_places, const Compute& compute,
                     Terminal& terminal) {
  options.keep_empty_rows = keep_places;
  const Source source(reading_for(model, std::move(options)));
  Table table;
  source.naming_errors([&] {
    const std::unique_ptr<Reader> reader = source.open();
    table = read_whole(source, reader, model.column_needs(reader->names), compute, terminal);
  });
  return table;
}

}  // namespace logis::cli
