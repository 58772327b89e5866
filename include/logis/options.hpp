#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "logis/notice.hpp"
#include "logis/table.hpp"

namespace logis {

enum class Method {
  automatic,            ///< Starts as importance sampling, and climbs as far as it must to pass the diagnostics.
  importance_sampling,  ///< From a Student-t at the Laplace fit, and nothing more.
  smc,                  ///< Tempered sequential Monte Carlo: the slowest and the surest.
  laplace,              ///< The Gaussian approximation alone.
  prior,                ///< Importance sampling from the prior: for a few coefficients and few rows.
};

enum class PriorFamily { normal, student_t, cauchy, laplace };

enum class PriorScaling {
  automatic,  ///< Divide a slope's scale by its column's range if it has two values, else by an sd that ignores wild
              ///< cells.
  sd,         ///< Divide by the plain sd.
  none,       ///< The scales apply to the raw coefficients, with no centring.
};

enum class Precision {
  automatic,  ///< The fastest arithmetic that passes an audit in double.
  float64,
};

/// On a GPU. The CPU's kernels are always fused.
enum class Kernel {
  automatic,
  gemm,   ///< cuBLAS tiles.
  fused,  ///< Tensor cores, where the GPU, the precision and the number of coefficients allow.
};

/// In the data's own units. For "(Intercept)" it applies to the logit at the column means, unless scaling is `none`.
struct CoefficientPrior {
  std::string name;
  double location = 0;
  double scale = 1;
};

struct PriorOptions {
  PriorFamily family = PriorFamily::normal;
  double df = 7;  ///< For student_t.
  double scale = 2.5;
  double intercept_scale = 2.5;
  PriorScaling scaling = PriorScaling::automatic;
  std::vector<CoefficientPrior> coefficients{};
  bool learn_scale =
      false;               ///< The slopes share an unknown scale in place of `scale`. It is exponential with mean one.
  double group_scale = 1;  ///< The prior mean of a varying effect's sd, and of a smooth's.
};
using Prior = PriorOptions;

struct Progress {
  std::string_view stage;
  double done;  ///< The share of this stage, from 0 to 1.
};

struct Compute {
  /// "cpu", "cuda", "cuda:N", or "auto" for whichever should finish first. A demanded GPU never falls back.
  std::string device = "auto";
  Precision precision = Precision::automatic;
  Kernel kernel = Kernel::automatic;
  int threads = 0;  ///< 0 uses every core. Results do not depend on it.
  /// The most that a job may take beyond the caller's arrays; 0 for the machine's memory.
  std::size_t memory_bytes = 0;
  /// Called often, on the calling thread. Return false to cancel.
  std::function<bool(const Progress&)> progress{};
  /// With "auto", the CPU finishes a job whose GPU fails. This is then told why, on the thread that made the call.
  std::function<void(const Notice&)> on_fallback{};
};

struct FitOptions {
  PriorOptions prior{};
  bool intercept = true;
  Method method = Method::automatic;
  std::optional<double> df{};          ///< Of the Student-t proposal; by default it grows with the coefficients.
  double ess = 4000;                   ///< The effective sample size to reach. Errors fall with its square root.
  std::optional<std::size_t> draws{};  ///< Fixes the number of draws instead.
  bool loo = false;                    ///< Also cross-validate, leaving one row out at a time.
  std::uint64_t seed = 1;
  Compute compute{};
};

/// What an option is about. Prediction takes those for reading and for the machine.
enum class OptionGroup { columns, prior, method, reading, machine };

enum class OptionForm {
  text,
  number,
  toggle,       ///< "true" or "false".
  list,         ///< One item a call.
  assignments,  ///< One NAME=VALUE a call.
};

/// An option's declaration, from which each interface makes its flag or its parameter.
struct OptionInfo {
  std::string name;
  OptionGroup group;
  OptionForm form;
  std::string placeholder;  ///< Its choices, or a word for its value.
  std::string help;
  std::string default_value{};  ///< Empty if it has none.
};

LOGIS_API const std::vector<OptionInfo>& option_list();

/// Everything that can be set by name.
struct NamedOptions {
  FitOptions fit{};
  TableOptions columns{};
  Spelling spelling{};
  std::set<std::string> given{};

  /// Takes a name from `option_list`, with - or _ between words, and the text that its flag takes.
  LOGIS_API void set(std::string_view name, std::string_view value);

  /// Throws at an option that is out of range, or that the others would leave with no effect.
  LOGIS_API void validate() const;
};

}  // namespace logis
