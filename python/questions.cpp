// What is asked of a fitted model and a table: effects, totals, draws and reasons.
#include "python/bindings.hpp"

namespace logis::python {
namespace {

using namespace nb::literals;

/// Rows of labels and then numbers, and the notices.
nb::tuple find_effects(const Model& model, const Table& table, const EffectOptions& asked, const PredictOptions& rows,
                       const NamedOptions& options) {
  Effects effects =
      without_gil([&] { return Effects(model, asked, interruptible(options.fit).compute, rows, table.rows); });
  nb::list notices = to_list(without_gil([&] { return effects.add(table); }));
  for (const Notice& notice : effects.notices())
    notices.append(nb::make_tuple(std::string(name_of(notice.code)), notice.text(Wording::parameters)));
  nb::list lines;
  for (const Effect& e : without_gil([&] { return effects.results(); }))
    lines.append(nb::make_tuple(e.group, e.column, e.contrast, e.mean, e.sd, e.lower, e.upper, e.p_positive));
  return nb::make_tuple(lines, notices);
}

nb::tuple find_totals(const Predictor& predictor, const Table& table, const std::vector<std::string>& by,
                      const std::string& exposure, bool is_realised, double interval, const PredictOptions& rows) {
  if (by.empty()) refuse("totals need a column to go by");
  Totals totals{by[0], exposure, {by.begin() + 1, by.end()}, is_realised};
  const nb::list notices = to_list(without_gil([&] { return predictor.add_totals(table, totals, rows); }));
  nb::list lines;
  for (const GroupTotal& t : without_gil([&] { return predictor.summarise(totals, interval); }))
    lines.append(nb::make_tuple(t.labels, t.rows, t.mean, t.sd, t.lower, t.upper, t.realised_lower, t.realised_upper));
  return nb::make_tuple(lines, notices);
}

}  // namespace

void bind_questions(nb::module_& m) {
  nb::class_<EffectOptions>(m, "EffectOptions")
      .def(nb::init<>())
      .def("set", &EffectOptions::set)
      .def_rw("at", &EffectOptions::at)
      .def_rw("between", &EffectOptions::between);
  m.def("effects", find_effects);
  m.def("totals", find_totals);
  m.def("draws", [](const Predictor& predictor, const Table& table, size_t count, const PredictOptions& rows) {
    return to_numpy(without_gil([&] { return predictor.draws(table, count, rows); }));
  });
  m.def("explain", [](const Predictor& predictor, const Table& table, size_t count, const PredictOptions& rows) {
    nb::list reasons;
    for (Reason& each : without_gil([&] { return predictor.explain(table, count, rows); })) {
      reasons.append(nb::make_tuple(each.column.levels, to_numpy({each.column.codes.begin(), each.column.codes.end()}),
                                    to_numpy(std::move(each.amounts))));
    }
    return reasons;
  });
  m.def("sensitivity", [](const Model& model) {
    nb::list lines;
    for (const Sensitivity& s : without_gil([&] { return model.sensitivity(); }))
      lines.append(nb::make_tuple(s.name, s.sensitivity, s.mean, s.mean_if_weaker, s.mean_if_stronger,
                                  s.pareto_k_if_weaker, s.pareto_k_if_stronger));
    return lines;
  });
}

}  // namespace logis::python
