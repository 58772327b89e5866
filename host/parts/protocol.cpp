#include "host/parts/protocol.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "host/messages.hpp"
#include "logis/devices.hpp"

// Binding every field makes it an error to add one and forget it here.
#define LOGIS_FIELDS(Type, ...)                            \
  template <class Archive>                                 \
  void serialize(Archive& archive, ::logis::Type& value) { \
    auto& [__VA_ARGS__] = value;                           \
    archive(__VA_ARGS__);                                  \
  }

namespace cereal {

// clang-format off
LOGIS_FIELDS(Spelling, decimal, date_order)
LOGIS_FIELDS(Loo, elpd, se, effective_parameters, k_limit, high_k_rows, pointwise, pareto_k, weights)
LOGIS_FIELDS(kernels::Observation, successes, trials, weight, offset)
LOGIS_FIELDS(kernels::Clip, low, high)
LOGIS_FIELDS(kernels::ColumnSums, weight, mean, squares, min, max, has_inner_value)
LOGIS_FIELDS(kernels::OutcomeSums, rows, first_invalid, fingerprint, shift, trials, log_binomial, fractional)
LOGIS_FIELDS(kernels::Frame, centre, factor)
LOGIS_FIELDS(kernels::Quadratic, at_point, gradient, curvature)
LOGIS_FIELDS(host::Misfits, count, row, text)
LOGIS_FIELDS(host::Profile, stored, spelling, mixed, is_category, filled, distinct, hashes, varies, first, point, comma, booleans,
             day_first, month_first, ambiguous_numbers, ambiguous_dates, has_comma)
LOGIS_FIELDS(host::Label, text, first_row)
LOGIS_FIELDS(host::LabelSet, distinct, mixed_case)
LOGIS_FIELDS(host::Reading, type, spelling)
LOGIS_FIELDS(host::Outcome, column, positive, negative, trials, weights, offset)
LOGIS_FIELDS(host::ProfileRequest, labelled, columns, count_whole_numbers)
LOGIS_FIELDS(host::TableProfile, rows, labels, columns)
LOGIS_FIELDS(host::RowFilter, outcome, refuse_missing, conversions, required)
LOGIS_FIELDS(host::Dropped, missing, zero, with_missing, total)
LOGIS_FIELDS(host::CensusRequest, columns, sampled, sample_step)
LOGIS_FIELDS(host::Measure, counts, cells, weight, mean)
LOGIS_FIELDS(host::Census, rows, dropped, labels, measures, sample, sample_frequencies, sample_rows)
LOGIS_FIELDS(host::FetchedRows, width, features, observations)
LOGIS_FIELDS(host::Scaling, intercept, centre, scale)
LOGIS_FIELDS(host::Work, pairs, width, bytes, calls, doubles)
LOGIS_FIELDS(host::Plan, filter, first_rows, first_used_rows, encoding, scaling, work, avoids_gpus)
LOGIS_FIELDS(host::Request, task, profiling, counting, columns, clips, step, frame, points, draws, arithmetic)
LOGIS_FIELDS(host::Reply, profile, census, survey, rows, loo, quadratic, sums, gradients, device, kernel, arithmetic, gpu_failure)
// clang-format on

template <class Archive>
void serialize(Archive& archive, logis::host::CheckedSurvey& survey) {
  auto& [columns, outcome] = static_cast<logis::kernels::Survey&>(survey);
  archive(columns, outcome, survey.gaps);
}

}  // namespace cereal

namespace logis::host {
namespace {

std::string greeting() { return fmt::format("logis {}\n", version()); }

template <class... Values>
std::string write(const Values&... values) {
  std::ostringstream stream;
  stream << greeting();
  cereal::BinaryOutputArchive archive(stream);
  archive(values...);
  return std::move(stream).str();
}

template <class... Values>
void read(std::string_view bytes, Values&... values) {
  if (!bytes.starts_with(greeting()))
    refuse("a part got a message that is not from logis {}; every worker needs the same version", version());
  std::istringstream stream(std::string(bytes.substr(greeting().size())));
  try {
    cereal::BinaryInputArchive archive(stream);
    archive(values...);
  } catch (const cereal::Exception&) {
    throw Error(ErrorKind::machine, "a message between a fit and its parts was cut short");
  }
}

}  // namespace

std::string encode(const Plan& plan, const Request& request) { return write(plan, request); }
std::string encode(const Reply& reply) { return write(reply); }

std::pair<Plan, Request> decode_request(std::string_view bytes) {
  std::pair<Plan, Request> both;
  read(bytes, both.first, both.second);
  return both;
}

Reply decode_reply(std::string_view bytes) {
  Reply reply;
  read(bytes, reply);
  return reply;
}

}  // namespace logis::host
