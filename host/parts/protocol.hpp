// What a fit and its parts say to each other. A request carries all that has been decided so far, so that a part
// needs no memory of earlier ones.
#pragma once

#include "host/machine.hpp"
#include "host/model/census.hpp"
#include "host/model/scaling.hpp"
#include "host/row_source.hpp"

namespace logis::host {

struct Plan {
  RowFilter filter{};
  std::vector<size_t> first_rows{};  ///< For each part, the rows before it; then those that are used.
  std::vector<size_t> first_used_rows{};
  std::string encoding{};  ///< As JSON.
  Scaling scaling{};
  Work work{};               ///< The size of the whole job, for choosing a device.
  bool avoids_gpus = false;  ///< Once one has failed, since other parts may share it.
};

/// Each task reads only its own fields.
struct Request {
  enum Task : std::uint8_t {
    profile,
    census,
    check,
    survey,
    fetch,
    leave_each_out,
    expand,
    match_moments,
    evaluate,
    remainders,
    gradient_changes
  };

  Task task = profile;
  ProfileRequest profiling{};
  CensusRequest counting{};
  std::vector<size_t> columns{};
  std::vector<kernels::Clip> clips{};
  size_t step = 1;
  kernels::Frame frame{};
  std::vector<double> points{};  ///< For leaving out: the draws' weights.
  std::vector<float> draws{};
  kernels::Arithmetic arithmetic = kernels::Arithmetic::mixed;
};

struct Reply {
  TableProfile profile{};
  Census census{};
  CheckedSurvey survey{};
  FetchedRows rows{};
  Loo loo{};
  kernels::Quadratic quadratic{};
  std::vector<double> sums{};
  std::vector<float> gradients{};
  std::string device{};
  std::string kernel{};
  kernels::Arithmetic arithmetic = kernels::Arithmetic::mixed;
  std::string gpu_failure{};  ///< Why the CPU took over, if it has just done so.
};

std::string encode(const Plan& plan, const Request& request);
std::pair<Plan, Request> decode_request(std::string_view bytes);

std::string encode(const Reply& reply);
Reply decode_reply(std::string_view bytes);

}  // namespace logis::host
