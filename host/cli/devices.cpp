#include <fmt/core.h>

#include "host/cli/commands.hpp"
#include "host/cli/json_output.hpp"

namespace logis::cli {

ExitStatus run_devices(Arguments& arguments, Terminal& /*terminal*/) {
  Json entries = Json::array();
  std::string text;
  for (const Device& device : devices()) {
    entries.push_back({{"name", device.name},
                       {"usable", device.usable},
                       {"description", device.description},
                       {"memory_bytes", device.memory_bytes},
                       {"problem", device.usable ? Json() : Json(device.problem)}});
    const std::string what =
        fmt::format("{}, {:.0f} GiB", device.description, static_cast<double>(device.memory_bytes) / (1U << 30U));
    const std::string why_not = "not usable: " + device.problem;
    text += fmt::format("{:<8}{}\n", device.name,
                        device.usable                ? what
                        : device.description.empty() ? why_not
                                                     : fmt::format("{}; {}", what, why_not));
  }
  arguments.json ? print_json({{"devices", entries}}) : print(text);
  return kDone;
}

}  // namespace logis::cli
