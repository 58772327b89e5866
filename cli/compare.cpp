#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"

namespace logis::cli {
namespace {

std::string with_error(double value, const std::optional<double>& error, int decimals) {
  return fmt::format("{:.{}f}", value, decimals) +
         (error && *error > 0 ? fmt::format(" +- {:.{}f}", *error, decimals) : "");
}

}  // namespace

ExitStatus run_compare(Arguments& arguments, Terminal& terminal) {
  std::vector<Model> models;
  size_t width = 5;
  for (const std::string& path : arguments.models) {
    models.push_back(Model::load(path));
    width = std::max(width, printable(path).size());
  }
  std::vector<Comparison> results;
  try {
    results = compare(models);
  } catch (const Error& error) {
    std::string message = error.what();
    for (size_t m = 0; m < models.size(); ++m)
      message += fmt::format("{}{} is {}", m == 0 ? " (model " : ", ", m + 1, arguments.models[m]);
    refuse(message + ")");
  }

  const bool has_loo = results[0].elpd_difference.has_value();
  Json entries = Json::array();
  std::string text = fmt::format("{:<{}} {:>22} {:>20} {:>18}{}\n", "model", width, "log evidence", "log Bayes factor",
                                 "probability", has_loo ? fmt::format(" {:>18}", "elpd difference") : "");
  for (size_t m = 0; m < models.size(); ++m) {
    const Summary& summary = models[m].summary();
    const Comparison& result = results[m];
    entries.push_back({{"model", arguments.models[m]},
                       {"reliable", summary.reliable ? Json(*summary.reliable) : Json()},
                       {"log_evidence", summary.log_evidence},
                       {"log_evidence_se", or_null(summary.log_evidence_se)},
                       {"log_bayes_factor", result.log_bayes_factor},
                       {"log_bayes_factor_se", or_null(result.log_bayes_factor_se)},
                       {"probability", result.probability},
                       {"probability_se", or_null(result.probability_se)},
                       {"elpd_loo", summary.loo ? Json(summary.loo->elpd) : Json()},
                       {"elpd_difference", or_null(result.elpd_difference)},
                       {"elpd_difference_se", or_null(result.elpd_difference_se)}});
    text += fmt::format(
        "{:<{}} {:>22} {:>20} {:>18}{}\n", printable(arguments.models[m]), width,
        with_error(summary.log_evidence, summary.log_evidence_se, 3),
        with_error(result.log_bayes_factor, result.log_bayes_factor_se, 3),
        with_error(result.probability, result.probability_se, 4),
        has_loo ? fmt::format(" {:>18}", with_error(result.elpd_difference.value_or(0), result.elpd_difference_se, 1))
                : "");
  }
  arguments.json ? print_json({{"models", entries}}) : print(text);

  ExitStatus status = kDone;
  for (size_t m = 0; m < models.size(); ++m) {
    const Summary& summary = models[m].summary();
    status = std::max(status, status_of(models[m], arguments.models[m], terminal));
    if (!summary.log_evidence_se)
      terminal.notice(arguments.models[m] + " has only the Laplace approximation to its evidence");
    if (summary.loo && !summary.loo->high_k_rows.empty()) {
      terminal.notice(fmt::format("LOO is optimistic for {} of the rows of {}", summary.loo->high_k_rows.size(),
                                  arguments.models[m]));
    }
  }
  if (!has_loo) terminal.notice("fit every model with --loo to compare their predictions too");
  return status;
}

}  // namespace logis::cli
