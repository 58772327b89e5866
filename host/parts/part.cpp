// One part's side. Each stage of preparation is done when a request first needs it, and kept.
#include "host/machine.hpp"
#include "host/messages.hpp"
#include "host/model/design.hpp"
#include "host/parts/protocol.hpp"
#include "host/posterior/json.hpp"
#include "logis/devices.hpp"
#include "logis/parts.hpp"

namespace logis {

using namespace host;

class Part::Impl {
 public:
  Impl(Table table, size_t index, Compute compute)
      : table_(std::move(table)), index_(index), compute_(std::move(compute)) {
    validate(compute_);
    require_shape(table_);
  }

  Reply answer(const Plan& plan, const Request& request) {
    const int threads = thread_count(compute_.threads);
    if (request.task == Request::profile) return {.profile = profile_table(table_, request.profiling, true, threads)};
    if (index_ + 1 >= plan.first_rows.size() ||
        (!dropped_ && plan.first_rows[index_ + 1] - plan.first_rows[index_] != table_.rows)) {
      refuse("the data changed during the fit");
    }
    table_.first_row = plan.first_rows[index_];
    if (!dropped_) dropped_ = filter_rows(table_, plan.filter, kept_, threads);
    const RowNumbers numbers{table_.first_row, kept_};
    if (request.task == Request::census)
      return {.census = take_census(table_, plan.filter, *dropped_, numbers, request.counting, threads)};
    if (table_.rows == 0) return {};

    if (!rows_) encode_rows(plan, numbers);
    if (!plan.scaling.scale.empty()) rows_->standardise(plan.scaling);
    switch (request.task) {
      case Request::check: return {.survey = rows_->check(encoding_)};
      case Request::survey: return {.survey = {rows_->survey(request.columns, request.clips)}};
      case Request::fetch: return {.rows = rows_->fetch(request.columns, request.step)};
      default: return sum_somewhere(plan, request);
    }
  }

 private:
  void encode_rows(const Plan& plan, RowNumbers numbers) {
    encoding_ = encoding_from_json(Json::parse(plan.encoding));
    kernels::Rows rows = design_.emplace(table_, encoding_, Design::Unscorable::refuse, numbers).features();
    design_->add_outcome(rows.outcome);
    rows_.emplace(std::move(rows), numbers, compute_, kCpu, plan.first_used_rows.at(index_));
  }

  void leave_gpu() {
    compute_.device = "cpu";
    likelihood_.reset();
    backend_.reset();
  }

  Reply sum_somewhere(const Plan& plan, const Request& request) {
    if (plan.avoids_gpus && may_fall_back(compute_)) leave_gpu();
    try {
      return sum(plan, request);
    } catch (const DeviceError& error) {
      if (!may_fall_back(compute_)) throw;
      leave_gpu();
      Reply reply = sum(plan, request);
      reply.gpu_failure = error.what();
      return reply;
    }
  }

  Reply sum(const Plan& plan, const Request& request) {
    const size_t width = plan.scaling.scale.size();
    if (!backend_) backend_ = make_backend(compute_, choose_device(compute_, plan.work));
    if (request.task == Request::leave_each_out) {
      const Batch deviations =
          Batch::Map(request.draws.data(), to_index(request.draws.size() / width), to_index(width));
      return {.loo = rows_->leave_each_out(
                  *backend_, {to_vector(request.frame.centre), deviations, to_vector(request.points), {}})};
    }

    if (!likelihood_ || request.step != step_) {
      likelihood_.reset();
      likelihood_ = rows_->likelihood(*backend_, step_ = request.step);
      frame_ = {};
    }
    Reply reply{.device = backend_->name(), .arithmetic = likelihood_->supported(request.arithmetic)};
    reply.kernel = likelihood_->kernel(reply.arithmetic);
    if (request.task == Request::expand) reply.quadratic = likelihood_->expand(request.points);
    if (request.task == Request::match_moments) reply.quadratic = likelihood_->match_moments(request.frame);
    if (request.task == Request::evaluate) reply.sums = likelihood_->evaluate(request.points);
    if (request.draws.empty()) return reply;

    if (request.frame.centre != frame_.centre || request.frame.factor != frame_.factor)
      likelihood_->set_frame(frame_ = request.frame);
    kernels::DrawEngine& engine = backend_->draws();
    const kernels::Draws draws = engine.upload<float>(request.draws, request.draws.size() / width);
    if (request.task == Request::remainders) {
      const kernels::Values remainders = engine.make<double>(draws.rows, 2);
      likelihood_->remainders(draws, request.arithmetic, remainders);
      reply.sums = engine.download(remainders);
    } else {
      const kernels::Draws changes = engine.make<float>(draws.rows, width);
      likelihood_->gradient_changes(draws, changes);
      reply.gradients = engine.download(changes);
    }
    return reply;
  }

  Table table_;
  size_t index_;
  Compute compute_;
  std::optional<Dropped> dropped_;
  std::vector<size_t> kept_;
  Encoding encoding_;
  std::optional<Design> design_;
  std::optional<LocalRows> rows_;
  std::unique_ptr<kernels::Backend> backend_;
  std::unique_ptr<kernels::Likelihood> likelihood_;
  size_t step_ = 0;
  kernels::Frame frame_;
};

Part::Part(Table table, size_t index, Compute compute)
    : impl_(std::make_unique<Impl>(std::move(table), index, std::move(compute))) {}
Part::~Part() = default;
Part::Part(Part&&) noexcept = default;
Part& Part::operator=(Part&&) noexcept = default;

std::string Part::answer(std::string_view request) {
  const std::pair<Plan, Request> decoded = decode_request(request);
  return encode(impl_->answer(decoded.first, decoded.second));
}

}  // namespace logis
