// The public C++ API as the module logis._core. Long calls release the GIL, and look for Ctrl-C as they go.
#include "python/bindings.hpp"

#include <chrono>

namespace logis::python {
namespace {

using namespace nb::literals;

/// Leaves Python's exception set when it cancels. Taking the GIL can wait on other threads, so it looks seldom.
bool goes_on(const Progress& /*progress*/) {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_look;
  if (Clock::now() < next_look) return true;
  const nb::gil_scoped_acquire held;
  next_look = Clock::now() + std::chrono::milliseconds(50);
  return PyErr_CheckSignals() == 0;
}

void warn_of_fallback(const Notice& notice) {
  const nb::gil_scoped_acquire held;
  nb::module_::import_("logis._messages").attr("warn_of_fallback")(notice.text(Wording::parameters));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled && PyErr_Occurred() != nullptr) return;
    PyObject* type = error.kind() == ErrorKind::bad_input       ? PyExc_ValueError
                     : error.kind() == ErrorKind::out_of_memory ? PyExc_MemoryError
                                                                : PyExc_RuntimeError;
    const nb::bytes message(worded(error.marked(), Wording::parameters).c_str());
    PyErr_SetObject(type, message.attr("decode")("errors"_a = "replace").ptr());
  }
}

bool is_on_gpu(const Array& array) {
  return array.device_type() == nb::device::cuda::value || array.device_type() == nb::device::cuda_managed::value;
}

DataType type_of(const Array& array) {
  if (array.dtype() == nb::dtype<double>()) return DataType::float64;
  if (array.dtype() == nb::dtype<float>()) return DataType::float32;
  if (array.dtype() != nb::dtype<bool>() && array.dtype() != nb::dtype<std::uint8_t>())
    refuse("arrays must hold float64, float32, uint8 or bool");
  return DataType::uint8;
}

/// As a DLPack capsule.
nb::object to_capsule(const std::shared_ptr<double>& values, size_t count, int device) {
  return nb::ndarray<double>(values.get(), {count}, keep_alive(values), {}, nb::dtype<double>(),
                             nb::device::cuda::value, device)
      .cast();
}

nb::dict to_dict(Predictions predictions) {
  nb::dict out;
  for (const auto& [name, values] : {std::pair{"p", &predictions.p},
                                     {"sd", &predictions.sd},
                                     {"lower", &predictions.lower},
                                     {"upper", &predictions.upper},
                                     {"p_below", &predictions.p_below}}) {
    out[name] = to_numpy(std::move(*values));
  }
  out["notices"] = to_list(predictions.notices);
  return out;
}

nb::dict predict_arrays(const Predictor& predictor, const Arrays& arrays, std::optional<double> interval,
                        std::optional<double> below) {
  const PredictOptions options{interval, below};
  const size_t rows = arrays.data.features.rows;
  nb::dict out;
  const auto column = [&](const char* name, bool wanted) -> double* {
    if (!wanted) return nullptr;
    if (arrays.data.memory == Memory::host) {  // NumPy does not zero it, and takes huge pages for a large one
      out[name] = nb::module_::import_("numpy").attr("empty")(rows);
      return nb::cast<nb::ndarray<double>>(out[name]).data();
    }
    const std::shared_ptr<double> values = make_device_array(arrays.features.device_id(), rows);
    out[name] = to_capsule(values, rows, arrays.features.device_id());
    return values.get();
  };
  const PredictionBuffers buffers{column("p", true), column("sd", true), column("lower", interval.has_value()),
                                  column("upper", interval.has_value()), column("p_below", below.has_value())};
  without_gil([&] { predictor.predict(arrays.data, buffers, options); });
  return out;
}

void bind_options(nb::module_& m) {
  nb::enum_<OptionGroup>(m, "OptionGroup")
      .value("columns", OptionGroup::columns)
      .value("prior", OptionGroup::prior)
      .value("method", OptionGroup::method)
      .value("reading", OptionGroup::reading)
      .value("machine", OptionGroup::machine);
  nb::class_<OptionInfo>(m, "OptionInfo")
      .def_ro("name", &OptionInfo::name)
      .def_ro("group", &OptionInfo::group)
      .def_ro("placeholder", &OptionInfo::placeholder)
      .def_ro("help", &OptionInfo::help)
      .def_ro("default_value", &OptionInfo::default_value)
      .def_prop_ro("is_number", [](const OptionInfo& info) { return info.form == OptionForm::number; })
      .def_prop_ro("is_toggle", [](const OptionInfo& info) { return info.form == OptionForm::toggle; })
      .def_prop_ro("takes_many", [](const OptionInfo& info) {
        return info.form == OptionForm::list || info.form == OptionForm::assignments;
      });
  m.def("option_list", [] { return option_list(); });

  nb::class_<NamedOptions>(m, "Options")
      .def(nb::init<>())
      .def("set", &NamedOptions::set)
      .def("column_needs", [](const NamedOptions& options,
                              const std::vector<std::string>& names) { return column_needs(options.columns, names); })
      .def("require_memory", [](const NamedOptions& options, double bytes, std::string_view what) {
        require_memory(bytes, what, options.fit.compute);
      });
}

template <class Structure>
Structure& contents(const nb::capsule& capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return *static_cast<Structure*>(pointer);
}

/// By Arrow's PyCapsule interface.
Column import_cells(const std::string& name, const nb::handle& cells, ColumnNeed need) {
  if (need == ColumnNeed::none) return {name, ColumnType::unread};
  if (nb::hasattr(cells, "__arrow_c_array__")) {
    const auto [type, array] = nb::cast<std::pair<nb::capsule, nb::capsule>>(cells.attr("__arrow_c_array__")());
    return import_column(name, contents<ArrowSchema>(type, "arrow_schema"), contents<ArrowArray>(array, "arrow_array"),
                         need);
  }
  const auto stream = nb::cast<nb::capsule>(cells.attr("__arrow_c_stream__")());
  return import_column(name, contents<ArrowArrayStream>(stream, "arrow_array_stream"), need);
}

void bind_inputs(nb::module_& m) {
  nb::class_<Arrays>(m, "Arrays")
      .def(nb::init<Array, MaybeArray, MaybeArray, MaybeArray, MaybeArray>(), "features"_a, "outcome"_a.none(),
           "trials"_a.none(), "weights"_a.none(), "offset"_a.none());

  nb::enum_<ColumnNeed>(m, "ColumnNeed")
      .value("none", ColumnNeed::none)
      .value("values", ColumnNeed::values)
      .value("text", ColumnNeed::text);

  nb::class_<Table>(m, "Table")
      .def("__init__",
           [](Table* self, size_t rows, const NamedOptions& options) {
             new (self) Table{rows, {}, options.spelling};
           })
      .def(
          "add",
          [](Table& table, const std::string& name, nb::handle cells, ColumnNeed need, bool is_ordered) {
            table.columns.emplace_back(import_cells(name, cells, need)).is_ordered |= is_ordered;
          },
          "name"_a, "cells"_a.none(), "need"_a, "is_ordered"_a);

  m.def("are_distinct_labels",
        [](const std::string& first, const std::string& second) { return are_distinct_labels(first, second); });
  m.def("formula_target", [](const std::string& formula) { return formula_target(formula); });
  m.def("to_device", [](const HostVector<double>& values, int device) {
    return to_capsule(make_device_array(device, values.size(), values.data()), values.size(), device);
  });
}

void bind_model(nb::module_& m) {
  const auto draws_to_python = [](Draws draws) {
    return nb::make_tuple(to_numpy(std::move(draws.values)), to_numpy(std::move(draws.weights)),
                          to_numpy(std::move(draws.hyperparameters)), to_numpy(std::move(draws.group_effects)));
  };
  nb::class_<Model>(m, "Model")
      .def("describe",
           [](const Model& model, double interval, const std::vector<std::string>& contrasts, bool odds_ratios) {
             const Summary summary = without_gil([&] { return model.summarise(interval, contrasts); });
             return nb::make_tuple(to_json(summary, {}, false, Wording::parameters),
                                   to_text(summary, odds_ratios, Wording::parameters));
           })
      .def("json", [](const Model& model) { return to_json(model.summary(), {}, false, Wording::parameters); })
      .def("methods", [](const Model& model) { return methods_of(model.summary()); })
      .def("columns", &Model::columns)
      .def("column_needs", &Model::column_needs)
      .def("role_columns", &Model::role_columns)
      .def("with_extra", &Model::with_extra)
      .def("extra", &Model::extra)
      .def("takes_plain_numbers", &Model::takes_plain_numbers)
      .def("offset_column", &Model::offset_column)
      .def("draws", [=](const Model& model, bool with_effects) { return draws_to_python(model.draws(with_effects)); })
      .def("equal_draws", [=](const Model& model, size_t count,
                              std::uint64_t seed) { return draws_to_python(model.equal_draws(count, seed, true)); })
      .def("group_effects",
           [](const Model& model, double interval) {
             nb::list rows;
             for (const GroupEffect& e : without_gil([&] { return model.group_effects(interval); }))
               rows.append(nb::make_tuple(e.grouping, e.level, e.effect, e.mean, e.sd, e.lower, e.upper));
             return rows;
           })
      .def("pointwise_loo",
           [](const Model& model) {
             const Loo loo = model.summary().loo.value_or(Loo{});
             return nb::make_tuple(to_numpy(loo.pointwise), to_numpy(loo.pareto_k));
           })
      .def("save", &Model::save, nb::call_guard<nb::gil_scoped_release>())
      .def_static("load", &Model::load, nb::call_guard<nb::gil_scoped_release>())
      .def("__getstate__",
           [](const Model& model) {
             const std::string bytes = model.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Model& self, const nb::bytes& bytes) {
        new (&self) Model(Model::from_bytes({bytes.c_str(), bytes.size()}));
      });

  m.def(
      "fit_arrays",
      [](const Arrays& arrays, const std::vector<std::string>& labels, const NamedOptions& options) {
        Data data = arrays.data;
        data.labels = {labels.at(0), labels.at(1), labels.at(2)};
        return fit(data, interruptible(options.fit));
      },
      nb::call_guard<nb::gil_scoped_release>());
  m.def(
      "fit_table",
      [](Table& table, const NamedOptions& options) {
        return fit(std::move(table), options.columns, interruptible(options.fit));
      },
      nb::call_guard<nb::gil_scoped_release>());

  nb::class_<PredictOptions>(m, "RowOptions")
      .def("__init__",
           [](PredictOptions* self, const std::vector<std::string>& new_levels, const NamedOptions& options) {
             new (self) PredictOptions{.letter_case = options.columns.letter_case, .new_levels = new_levels};
           });

  nb::class_<Predictor>(m, "Predictor")
      .def("__init__",
           [](Predictor* self, const Model& model, const NamedOptions& options) {
             new (self) Predictor(without_gil([&] { return Predictor(model, interruptible(options.fit).compute); }));
           })
      .def("predict_arrays", predict_arrays, "arrays"_a, "interval"_a.none(), "below"_a.none())
      .def(
          "predict_table",
          [](const Predictor& predictor, const Table& table, std::optional<double> interval,
             std::optional<double> below, PredictOptions rows) {
            std::tie(rows.interval, rows.below) = std::tie(interval, below);
            return to_dict(without_gil([&] { return predictor.predict(table, rows); }));
          },
          "table"_a, "interval"_a.none(), "below"_a.none(), "rows"_a);
}

}  // namespace

nb::list to_list(const std::vector<RowNotice>& notices) {
  nb::list all;
  for (const RowNotice& notice : notices)
    all.append(nb::make_tuple(std::string(name_of(notice.cause.code)), notice.text(Wording::parameters)));
  return all;
}

FitOptions interruptible(FitOptions options) {
  options.compute.progress = goes_on;
  options.compute.on_fallback = warn_of_fallback;
  return options;
}

Arrays::Arrays(Array features, MaybeArray outcome, MaybeArray trials, MaybeArray weights, MaybeArray offset)
    : features(std::move(features)),
      vectors{std::move(outcome), std::move(trials), std::move(weights), std::move(offset)} {
  const Array& x = this->features;
  if (x.ndim() != 2) refuse("X must have two dimensions");
  data.features = {x.data(), type_of(x), x.shape(0), x.shape(1), x.stride(0), x.stride(1)};
  data.memory = is_on_gpu(x) ? Memory::device : Memory::host;
  const std::array views{&data.outcome, &data.trials, &data.weights, &data.offset};
  for (size_t k = 0; k < views.size(); ++k) {
    const MaybeArray& vector = vectors.at(k);
    if (!vector) continue;
    if (vector->ndim() != 1) refuse("y, trials, sample_weight and offset must have one dimension");
    if (is_on_gpu(*vector) != is_on_gpu(x) || (is_on_gpu(x) && vector->device_id() != x.device_id()))
      refuse("all the arrays must be on one device");
    *views.at(k) = {vector->data(), type_of(*vector), vector->shape(0), vector->stride(0)};
  }
}

}  // namespace logis::python

NB_MODULE(_core, m) {  // NOLINT: nanobind's macro
  using namespace logis;
  using namespace logis::python;
  nb::set_leak_warnings(false);  // a library must not print, and what lives until exit is no leak
  nb::register_exception_translator(translate);
  bind_options(m);
  bind_inputs(m);
  bind_model(m);
  bind_questions(m);
  bind_parts(m);
  bind_sampling(m);
  m.def("version", version);
  m.def("release_gpu_memory", release_gpu_memory, nb::call_guard<nb::gil_scoped_release>());
  m.def("devices", [] {
    nb::list all;
    for (const Device& device : without_gil(devices)) {
      all.append(nb::make_tuple(device.name, device.description, device.usable, device.problem, device.memory_bytes));
    }
    return all;
  });
}
