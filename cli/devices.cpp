#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"

namespace logis::cli {
namespace {

/// Adds the checks to the GPU's entry and to the text, and returns whether all passed.
bool add_checks(const Device& gpu, Json& entry, std::string& text) {
  size_t failures = 0;
  for (const KernelCheck& check : check_gpu(gpu.name)) {
    failures += check.passed() ? 0 : 1;
    entry["checks"].push_back({{"name", check.name},
                               {"passed", check.passed()},
                               {"difference", check.difference},
                               {"limit", check.limit},
                               {"error", check.error.empty() ? Json() : Json(check.error)}});
    text +=
        fmt::format("  {:<8}{:<40}{}\n", check.passed() ? "ok" : "FAILED", check.name,
                    check.error.empty() ? fmt::format("differs by {:.1e}, limit {:.0e}", check.difference, check.limit)
                                        : check.error);
  }
  text += failures == 0 ? fmt::format("{} agrees with the CPU\n", gpu.name)
                        : fmt::format("{} failed {} of its checks; use --device cpu, and report this output\n",
                                      gpu.name, failures);
  return failures == 0;
}

}  // namespace

ExitStatus run_devices(Arguments& arguments, Terminal& /*terminal*/) {
  Json entries = Json::array();
  std::string text;
  size_t checked = 0;
  bool agrees = true;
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
    if (!arguments.check_devices || !device.usable || device.name == "cpu") continue;
    agrees &= add_checks(device, entries.back(), text);
    ++checked;
  }
  Json report{{"devices", entries}};
  if (arguments.check_devices) {
    report["versions"] = fmt::format("logis {}{}", version(), checked > 0 ? ", " + cuda_versions() : "");
    text += fmt::format("{}{}\n", checked > 0 ? "" : "there is no usable GPU to check\n",
                        report["versions"].get<std::string>());
  }
  arguments.json ? print_json(report) : print(text);
  return agrees ? kDone : kMachineFailed;
}

}  // namespace logis::cli
