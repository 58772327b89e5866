// The one place where exceptions become a status and a message.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "host/base/messages.hpp"
#include "logis/logis.h"
#include "logis/logis.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C API's names
struct logis_options : logis::NamedOptions {};

struct logis_model {
  logis::Model model;
  mutable std::once_flag json_made{};
  mutable std::string json{};
  mutable std::once_flag group_effects_made{};
  mutable std::vector<logis::GroupEffect> group_effects{};
};

struct logis_predictor {
  logis_predictor(const logis::Model& fitted, const logis::NamedOptions& options)
      : model(fitted),
        spelling(options.spelling),
        letter_case(options.columns.letter_case),
        predictor(model, noting_fallback(options.fit.compute)) {}

  logis::Compute noting_fallback(logis::Compute compute) {
    compute.on_fallback = [this](const logis::Notice& told) {  // a predictor calls it at most once
      notice = told.text();
      has_notice = true;
    };
    return compute;
  }

  logis::Model model;
  logis::Spelling spelling;
  logis::LetterCase letter_case;
  std::string notice;
  std::atomic<bool> has_notice = false;
  logis::Predictor predictor;
};

struct logis_effects {
  logis::Effects effects;
  logis::Spelling spelling;
  std::vector<logis::Effect> results{};
  std::vector<std::vector<const char*>> groups{};
  std::vector<logis_effect> views{};
};
// NOLINTEND(readability-identifier-naming)

namespace {

using namespace logis;

thread_local std::array<char, 2048> last_error{};  // fixed, so that reporting cannot fail

logis_status failure(logis_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

template <class Action>
logis_status guarded(const Action& action) noexcept {
  try {
    action();
    return LOGIS_OK;
  } catch (const Error& error) {
    constexpr std::array kStatuses{LOGIS_BAD_INPUT, LOGIS_MACHINE_FAILED, LOGIS_OUT_OF_MEMORY, LOGIS_CANCELLED};
    return failure(kStatuses[static_cast<size_t>(error.kind())], error.what());
  } catch (const std::bad_alloc&) {
    return failure(LOGIS_OUT_OF_MEMORY, "the machine ran out of memory");
  } catch (const std::exception& error) {
    return failure(LOGIS_MACHINE_FAILED, error.what());
  } catch (...) {
    return failure(LOGIS_MACHINE_FAILED, "a callback threw an exception");
  }
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) host::refuse("{} is a null pointer", name);
  return pointer;
}

/// `make` returns a new handle.
template <class Handle, class Make>
logis_status create(Handle** out, const Make& make) {
  return guarded([&] {
    *required(out, "the place for the handle") = nullptr;
    *out = make();
  });
}

DataType type_of(logis_type type) {
  if (type > LOGIS_UINT8) host::refuse("{} is not a logis_type", static_cast<int>(type));
  return static_cast<DataType>(type);
}

/// `reader` says which columns it needs.
template <class Reader>
Table table_for(const Reader& reader, const ArrowSchema* schema, const ArrowArray* batch, const Spelling& spelling) {
  Table table = import_table(*required(schema, "schema"), *required(batch, "batch"),
                             [&](const auto& names) { return reader.column_needs(names); });
  table.spelling = spelling;
  return table;
}

Data data_of(const logis_data& c) {
  const bool contiguous = c.row_stride == 0 && c.column_stride == 0;
  Data data{{c.features, type_of(c.type), c.rows, c.columns,
             contiguous          ? static_cast<std::ptrdiff_t>(c.columns)
             : c.row_stride == 0 ? 1
                                 : c.row_stride,
             c.column_stride == 0 ? 1 : c.column_stride}};
  for (const auto& [from, to] : {std::pair{&c.outcome, &data.outcome},
                                 {&c.trials, &data.trials},
                                 {&c.weights, &data.weights},
                                 {&c.offset, &data.offset}}) {
    *to = {from->data, type_of(from->type), c.rows, from->stride == 0 ? 1 : from->stride};
  }
  data.memory = c.on_device != 0 ? Memory::device : Memory::host;
  data.stream = c.stream;
  return data;
}

const NamedOptions& checked_options(const NamedOptions* options) {
  static const NamedOptions kDefaults;
  if (options != nullptr) options->validate();
  return options != nullptr ? *options : kDefaults;
}

PredictOptions options_for(const logis_predictions* out) {
  PredictOptions options;
  if (required(out, "out")->lower != nullptr || out->upper != nullptr) options.interval = out->interval;
  if (out->p_below != nullptr) options.below = out->below;
  for (const char* const* name = out->new_levels; name != nullptr && *name != nullptr; ++name)
    options.new_levels.emplace_back(*name);
  return options;
}

template <class Entry>
const Entry& entry_at(const std::vector<Entry>& all, size_t index, std::string_view noun) {
  if (index >= all.size()) host::refuse("there is no {} {}: the model has {}", noun, index, all.size());
  return all[index];
}

logis_coefficient to_c(const Coefficient& c) {
  return {c.name.c_str(), c.mean, c.sd, c.mcse, c.lower, c.median, c.upper};
}

}  // namespace

const char* logis_version() { return version(); }
const char* logis_last_error() { return last_error.data(); }

logis_status logis_options_create(logis_options** options) {
  return create(options, [] { return new logis_options; });
}

logis_status logis_options_set(logis_options* options, const char* name, const char* value) {
  return guarded([&] {
    NamedOptions changed = *required(options, "options");
    changed.set(required(name, "name"), required(value, "value"));
    static_cast<NamedOptions&>(*options) = changed;
  });
}

logis_status logis_options_set_progress(logis_options* options, logis_progress callback, void* context) {
  return guarded([&] {
    auto& progress = required(options, "options")->fit.compute.progress = nullptr;
    if (callback != nullptr)
      progress = [=](const Progress& now) { return callback(std::string(now.stage).c_str(), now.done, context) != 0; };
  });
}

void logis_options_free(logis_options* options) { delete options; }

logis_status logis_fit(const logis_data* data, const logis_options* options, logis_model** model) {
  return create(model, [&] {
    Data arrays = data_of(*required(data, "data"));
    for (size_t j = 0; j < data->columns && data->names != nullptr; ++j)
      arrays.names.emplace_back(required(data->names[j], "a name"));
    const NamedOptions& chosen = checked_options(options);
    for (const OptionInfo& info : option_list()) {
      if ((info.group == OptionGroup::columns || info.group == OptionGroup::reading) &&
          chosen.given.contains(info.name))
        host::refuse("{} is for tables, so it needs logis_fit_table", host::option(info.name));
    }
    return new logis_model{fit(arrays, chosen.fit)};
  });
}

logis_status logis_fit_table(ArrowArrayStream* table, const logis_options* options, logis_model** model) {
  return create(model, [&] {
    const NamedOptions& chosen = checked_options(options);
    Table cells =
        import_table(*required(table, "table"), [&](const auto& names) { return column_needs(chosen.columns, names); });
    cells.spelling = chosen.spelling;
    return new logis_model{fit(std::move(cells), chosen.columns, chosen.fit)};
  });
}

logis_status logis_model_diagnostics(const logis_model* model, logis_diagnostics* out) {
  return guarded([&] {
    const Summary& s = required(model, "model")->model.summary();
    size_t group_effects = 0;
    for (const GroupingSize& grouping : s.groupings) group_effects += grouping.levels * grouping.effects;
    *required(out, "out") = {s.reliable ? static_cast<int>(*s.reliable) : -1,
                             s.coefficients.size(),
                             model->model.weights().size(),
                             s.ess.value_or(NAN),
                             s.pareto_k.value_or(NAN),
                             s.log_evidence,
                             s.log_evidence_se.value_or(NAN),
                             s.verdict.c_str(),
                             s.hyperparameters.size(),
                             group_effects};
  });
}

logis_status logis_model_coefficient(const logis_model* model, size_t index, logis_coefficient* out) {
  return guarded([&] {
    *required(out, "out") =
        to_c(entry_at(required(model, "model")->model.summary().coefficients, index, "coefficient"));
  });
}

logis_status logis_model_hyperparameter(const logis_model* model, size_t index, logis_coefficient* out) {
  return guarded([&] {
    *required(out, "out") =
        to_c(entry_at(required(model, "model")->model.summary().hyperparameters, index, "hyperparameter"));
  });
}

logis_status logis_model_group_effect(const logis_model* model, size_t index, logis_group_effect* out) {
  return guarded([&] {
    std::call_once(required(model, "model")->group_effects_made,
                   [&] { model->group_effects = model->model.group_effects(); });
    const GroupEffect& e = entry_at(model->group_effects, index, "group effect");
    *required(out, "out") = {e.grouping.c_str(), e.level.c_str(), e.effect.c_str(), e.mean, e.sd, e.lower, e.upper};
  });
}

logis_status logis_model_json(const logis_model* model, const char** json) {
  return create(json, [&] {
    std::call_once(required(model, "model")->json_made, [&] { model->json = to_json(model->model.summary()); });
    return model->json.c_str();
  });
}

logis_status logis_model_draws(const logis_model* model, double* values, double* weights) {
  return guarded([&] {
    const Draws draws = required(model, "model")->model.draws();
    std::ranges::copy(draws.values, required(values, "values"));
    std::ranges::copy(draws.weights, required(weights, "weights"));
  });
}

logis_status logis_model_multilevel_draws(const logis_model* model, double* hyperparameters, double* group_effects) {
  return guarded([&] {
    const Draws draws = required(model, "model")->model.draws(group_effects != nullptr);
    if (hyperparameters != nullptr) std::ranges::copy(draws.hyperparameters, hyperparameters);
    std::ranges::copy(draws.group_effects, group_effects);
  });
}

logis_status logis_model_save(const logis_model* model, const char* path) {
  return guarded([&] { required(model, "model")->model.save(required(path, "path")); });
}

logis_status logis_model_load(const char* path, logis_model** model) {
  return create(model, [&] { return new logis_model{Model::load(required(path, "path"))}; });
}

void logis_model_free(logis_model* model) { delete model; }

logis_status logis_predictor_create(const logis_model* model, const logis_options* options,
                                    logis_predictor** predictor) {
  return create(predictor,
                [&] { return new logis_predictor(required(model, "model")->model, checked_options(options)); });
}

logis_status logis_predict(const logis_predictor* predictor, const logis_data* data, const logis_predictions* out) {
  return guarded([&] {
    const PredictOptions options = options_for(out);
    required(predictor, "predictor")
        ->predictor.predict(data_of(*required(data, "data")), {out->p, out->sd, out->lower, out->upper, out->p_below},
                            options);
  });
}

logis_status logis_predict_table(const logis_predictor* predictor, const ArrowSchema* schema, const ArrowArray* batch,
                                 const logis_predictions* out) {
  return guarded([&] {
    const Table table = table_for(required(predictor, "predictor")->model, schema, batch, predictor->spelling);
    PredictOptions options = options_for(out);
    options.letter_case = predictor->letter_case;
    const Predictions found = predictor->predictor.predict(table, options);
    for (const auto& [from, to] : {std::pair{&found.p, out->p},
                                   {&found.sd, out->sd},
                                   {&found.lower, out->lower},
                                   {&found.upper, out->upper},
                                   {&found.p_below, out->p_below}}) {
      if (!from->empty()) std::ranges::copy(*from, required(to, "an output that was asked for"));
    }
  });
}

logis_status logis_predict_draws(const logis_predictor* predictor, const ArrowSchema* schema, const ArrowArray* batch,
                                 size_t draws, double* out) {
  return guarded([&] {
    const Table table = table_for(required(predictor, "predictor")->model, schema, batch, predictor->spelling);
    predictor->predictor.draws(table, draws, {.letter_case = predictor->letter_case},
                               [&](size_t first, std::span<const double> values) {
                                 std::ranges::copy(values, required(out, "out") + first * draws);
                               });
  });
}

const char* logis_predictor_notice(const logis_predictor* predictor) {
  return predictor != nullptr && predictor->has_notice ? predictor->notice.c_str() : nullptr;
}

void logis_predictor_free(logis_predictor* predictor) { delete predictor; }

logis_status logis_effects_create(const logis_model* model, const char* const* questions, const logis_options* options,
                                  logis_effects** effects) {
  return create(effects, [&] {
    EffectOptions asked;
    for (; questions != nullptr && *questions != nullptr; questions += 2)
      asked.set(questions[0], required(questions[1], "a question's text"));
    const NamedOptions& named = checked_options(options);
    return new logis_effects{
        Effects(required(model, "model")->model, asked, named.fit.compute, {.letter_case = named.columns.letter_case}),
        named.spelling};
  });
}

logis_status logis_effects_add(logis_effects* effects, const ArrowSchema* schema, const ArrowArray* batch,
                               size_t* left_out) {
  return guarded([&] {
    const Table table = table_for(required(effects, "effects")->effects, schema, batch, effects->spelling);
    size_t rows = 0;
    for (const RowNotice& notice : effects->effects.add(table))
      rows += notice.cause.code == NoticeCode::rows_not_scored ? notice.rows : 0;
    if (left_out != nullptr) *left_out = rows;
  });
}

logis_status logis_effects_results(logis_effects* effects, const logis_effect** results, size_t* count) {
  return guarded([&] {
    required(effects, "effects")->views.clear();
    effects->results = effects->effects.results();
    effects->groups.assign(effects->results.size(), {});
    for (const Effect& e : effects->results) {
      std::vector<const char*>& group = effects->groups[effects->views.size()];
      for (const std::string& label : e.group) group.push_back(label.c_str());
      group.push_back(nullptr);
      effects->views.push_back(
          {group.data(), e.column.c_str(), e.contrast.c_str(), e.mean, e.sd, e.lower, e.upper, e.p_positive});
    }
    *required(results, "results") = effects->views.data();
    *required(count, "count") = effects->views.size();
  });
}

void logis_effects_free(logis_effects* effects) { delete effects; }

void logis_release_gpu_memory() { guarded(release_gpu_memory); }
