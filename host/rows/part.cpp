// A part's side: it takes its table through the same steps as a whole one, as the requests come.
#include <list>

#include "host/base/messages.hpp"
#include "host/design/encoding_json.hpp"
#include "host/rows/local_table.hpp"
#include "host/rows/protocol.hpp"
#include "logis/devices.hpp"
#include "logis/parts.hpp"

namespace logis {

using namespace host;

class Part::Impl {
 public:
  Impl(Table table, size_t index, Compute compute)
      : stored_rows_(table.rows),
        table_(std::move(table), LocalTable::Extent::part, compute),
        index_(index),
        compute_(std::move(compute)) {
    validate(compute_);
  }

  Reply reply_to(Plan plan, const Request& request) {
    plan_ = std::move(plan);
    if (const auto* counting = std::get_if<CountCells>(&request)) return {table_.count_cells(*counting)};
    take_place();
    if (const auto* summarising = std::get_if<SummariseValues>(&request))
      return {table_.summarise_values(*summarising)};
    if (table_.rows() == 0) return {};

    encode_rows();
    if (plan_.avoids_gpus && may_fall_back(compute_)) leave_gpu();
    try {
      return try_reply(request);
    } catch (const DeviceError& error) {
      if (!may_fall_back(compute_)) throw;
      leave_gpu();
      Reply reply = try_reply(request);
      reply.gpu_failure = error.marked();
      return reply;
    }
  }

 private:
  /// The sums over one choice of rows.
  struct Summing {
    RowChoice choice;
    kernels::ThinnedRows thinned{};
    std::unique_ptr<kernels::Likelihood> likelihood{};
    kernels::Frame frame{};
  };

  // All the rows, those for the log weights, and those that steer.
  static constexpr size_t kMostSummings = 3;

  void take_place() {
    const std::vector<size_t>& firsts = plan_.first_rows;
    if (index_ + 1 >= firsts.size() || firsts[index_ + 1] - firsts[index_] != stored_rows_)
      refuse("the data changed during the fit");
    table_.follow(firsts[index_], plan_.first_used_rows.empty() ? 0 : plan_.first_used_rows.at(index_));
    if (!std::exchange(is_filtered_, true)) table_.filter(plan_.filter);
  }

  void encode_rows() {
    const bool is_new = rows_ == nullptr;
    const bool wants_raw_rows = plan_.scales.scale.empty();
    if (is_new) rows_ = &table_.encode(encoding_ = encoding_from_json(parse_json(plan_.encoding)));
    if (wants_raw_rows) {
      latest_ = nullptr;
      summings_.clear();
    }
    if (is_new || wants_raw_rows) rows_->start(on_cpu(compute_), {});
    if (!wants_raw_rows) rows_->standardise(plan_.scales);
  }

  void leave_gpu() {
    compute_ = on_cpu(compute_);
    latest_ = nullptr;
    summings_.clear();
    backend_.reset();
  }

  Reply try_reply(const Request& request) {
    Reply reply;
    std::visit(
        [&](const auto& own) {
          if constexpr (requires { this->answer(own); }) reply.result = this->answer(own);
        },
        request);
    if (latest_ == nullptr) return reply;
    const auto* summing = std::get_if<SumRemainders>(&request);
    const kernels::Arithmetic used =
        latest_->likelihood->supported(summing != nullptr ? summing->arithmetic : kernels::Arithmetic::mixed);
    reply.route = {backend_->name(), latest_->likelihood->kernel(used), used};
    return reply;
  }

  CheckedRows answer(const CheckRows& /*request*/) { return rows_->check(encoding_); }
  kernels::ColumnStatistics answer(const SumColumns& request) {
    return rows_->column_statistics(request.columns, request.clips);
  }
  FetchedRows answer(const FetchRows& request) { return rows_->fetch(request.columns, request.step); }
  kernels::Quadratic answer(const Expand& request) { return likelihood(request.rows).expand(request.point); }
  kernels::Quadratic answer(const MatchMoments& request) {
    return likelihood(request.rows).match_moments(request.gaussian);
  }
  std::vector<double> answer(const Evaluate& request) { return likelihood(request.rows).evaluate(request.points); }

  kernels::ThinnedRows answer(const ThinRows& request) {
    if (request.sends_rows) return thin(request);
    const kernels::ThinnedRows& kept = summing({1, request}).thinned;
    return {{}, kept.odd_variance, kept.even_variance, kept.is_abandoned};
  }

  kernels::ThinnedRows thin(const ThinRows& request) {
    const double share = static_cast<double>(rows_->count()) / static_cast<double>(plan_.first_used_rows.back());
    return rows_->thin(request.frame, request.goal.for_part(share, plan_.first_used_rows.at(index_)),
                       thread_count(compute_.threads));
  }

  Loo answer(const LeaveEachRowOut& request) {
    kernels::DrawSet set = request.set;
    set.draws = request.draws;
    return rows_->leave_one_out(backend(), set, request.pareto_k_limit);
  }

  std::vector<double> answer(const SumRemainders& request) {
    const kernels::Draws draws = take_draws(request.at);
    const kernels::Values remainders = backend().draws().make<double>(draws.rows, 2);
    latest_->likelihood->remainders(draws, request.arithmetic, remainders);
    return backend().draws().download(remainders);
  }

  std::vector<float> answer(const SumGradientChanges& request) {
    const kernels::Draws draws = take_draws(request.at);
    const kernels::Draws changes = backend().draws().make<float>(draws.rows, draws.columns);
    latest_->likelihood->gradient_changes(draws, changes);
    return backend().draws().download(changes);
  }

  kernels::Backend& backend() {
    if (!backend_) backend_ = make_backend(compute_, choose_device(compute_, plan_.work));
    return *backend_;
  }

  Summing& summing(const RowChoice& choice) {
    latest_ = nullptr;
    std::erase_if(summings_, [&](const Summing& each) { return each.choice.step != choice.step; });
    if (const auto found = std::ranges::find(summings_, choice, &Summing::choice); found != summings_.end()) {
      summings_.splice(summings_.begin(), summings_, found);
    } else {
      if (summings_.size() == kMostSummings) summings_.pop_back();
      summings_.push_front({choice, choice.thinning ? thin(*choice.thinning) : kernels::ThinnedRows{}});
    }
    return summings_.front();
  }

  kernels::Likelihood& likelihood(const RowChoice& choice) {
    Summing& own = summing(choice);
    if (!own.likelihood)
      own.likelihood =
          choice.thinning ? backend().likelihood(own.thinned.rows.view()) : rows_->likelihood(backend(), choice.step);
    latest_ = &own;
    return *own.likelihood;
  }

  /// Also readies the likelihood for them.
  kernels::Draws take_draws(const FramedDraws& at) {
    kernels::Likelihood& sums = likelihood(at.rows);
    kernels::Frame& frame = latest_->frame;
    if (at.frame.centre != frame.centre || at.frame.factor != frame.factor) sums.set_frame(frame = at.frame);
    return backend().draws().upload<float>(at.draws, at.draws.size() / frame.centre.size());
  }

  size_t stored_rows_;
  LocalTable table_;
  size_t index_;
  Compute compute_;
  Plan plan_;
  bool is_filtered_ = false;
  Encoding encoding_;
  RowSource* rows_ = nullptr;
  std::unique_ptr<kernels::Backend> backend_;
  std::list<Summing> summings_;  ///< The latest first.
  Summing* latest_ = nullptr;
};

Part::Part(Table table, size_t index, Compute compute)
    : impl_(std::make_unique<Impl>(std::move(table), index, std::move(compute))) {}
Part::~Part() = default;
Part::Part(Part&&) noexcept = default;
Part& Part::operator=(Part&&) noexcept = default;

std::string Part::answer(std::string_view request) {
  std::pair<Plan, Request> decoded = request_from(request);
  return to_bytes(impl_->reply_to(std::move(decoded.first), decoded.second));
}

}  // namespace logis
