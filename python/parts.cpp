// A fit of a table in parts, whose messages Python carries.
#include "python/bindings.hpp"

namespace logis::python {

void bind_parts(nb::module_& m) {
  nb::class_<Part>(m, "Part")
      .def("__init__",
           [](Part* self, Table& table, size_t index, const NamedOptions& options) {
             new (self) Part(std::move(table), index, options.fit.compute);
           })
      .def("answer", [](Part& part, const nb::bytes& request) {
        const std::string_view text(request.c_str(), request.size());
        const std::string reply = without_gil([&] { return part.answer(text); });
        return nb::bytes(reply.data(), reply.size());
      });

  m.def("fit_parts", [](std::vector<std::string> names, const nb::callable& ask, const NamedOptions& options) {
    const auto ask_python = [&](const std::string& request, const std::vector<ColumnNeed>& /*needs*/,
                                const Parts::Take& take) {
      const nb::gil_scoped_acquire held;
      for (const nb::handle item : ask(nb::bytes(request.data(), request.size()))) {
        const auto reply = nb::cast<nb::bytes>(item);
        take({reply.c_str(), reply.size()});
      }
    };
    return without_gil([&] {
      return fit(Parts{std::move(names), ask_python}, options.columns, interruptible(options.fit));
    });
  });
}

}  // namespace logis::python
