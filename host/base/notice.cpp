#include "logis/notice.hpp"

#include <algorithm>
#include <array>

#include "host/base/messages.hpp"

namespace logis {
namespace {

// Users' text reaches a message through `printable`, which spells these out.
constexpr char kOptionStart = '\x02';
constexpr char kOptionEnd = '\x03';

constexpr auto kCodeNames = std::to_array<std::string_view>({"other",
                                                             "rows_left_out",
                                                             "columns_left_out",
                                                             "levels_merged",
                                                             "levels_pooled",
                                                             "wild_cells",
                                                             "fractional_weights",
                                                             "more_coefficients_than_rows",
                                                             "dependent_columns",
                                                             "separation",
                                                             "no_moments",
                                                             "singular_curvature",
                                                             "mode_not_found",
                                                             "kernel_unavailable",
                                                             "loo_optimistic",
                                                             "cpu_took_over",
                                                             "rows_not_scored",
                                                             "rows_imputed",
                                                             "unseen_levels",
                                                             "unseen_features",
                                                             "scale_from_prior",
                                                             "weights_not_used",
                                                             "extrapolated",
                                                             "unreliable"});
static_assert(kCodeNames.size() == static_cast<size_t>(NoticeCode::unreliable) + 1);

struct Mention {
  std::string_view before, name, value, after;
};

std::optional<Mention> first_mention(std::string_view marked) {
  const size_t start = marked.find(kOptionStart);
  const size_t end = marked.find(kOptionEnd, start);
  if (end == std::string_view::npos) return {};
  const std::string_view both = marked.substr(start + 1, end - start - 1);
  const size_t space = std::min(both.find(' '), both.size());
  return Mention{marked.substr(0, start), both.substr(0, space), both.substr(std::min(space + 1, both.size())),
                 marked.substr(end + 1)};
}

std::string spelling(const Mention& mention, Wording wording) {
  if (wording == Wording::flags)
    return fmt::format("--{}{}{}", mention.name, mention.value.empty() ? "" : " ", mention.value);
  std::string name(mention.name == "seed" ? "random_state" : mention.name);
  std::ranges::replace(name, '-', '_');
  return mention.value.empty() ? fmt::format("`{}`", name) : fmt::format("`{}=\"{}\"`", name, mention.value);
}

}  // namespace

std::string worded(std::string_view marked, Wording wording) {
  std::string text;
  while (const std::optional<Mention> mention = first_mention(marked)) {
    text.append(mention->before).append(spelling(*mention, wording));
    marked = mention->after;
  }
  return text.append(marked);
}

std::string_view name_of(NoticeCode code) { return kCodeNames.at(static_cast<size_t>(code)); }

std::string Notice::option() const { return std::string(first_mention(marked).value_or(Mention{}).name); }

void merge(std::vector<RowNotice>& notices, const std::vector<RowNotice>& more) {
  for (const RowNotice& notice : more) {
    const auto same = std::ranges::find(notices, notice.cause, &RowNotice::cause);
    if (same == notices.end()) {
      notices.push_back(notice);
      continue;
    }
    same->rows += notice.rows;
    for (const std::string& example : notice.examples) {
      if (same->examples.size() < RowNotice::kMostExamples && std::ranges::count(same->examples, example) == 0)
        same->examples.push_back(example);
    }
  }
}

std::string RowNotice::text(Wording wording) const {
  const std::string listed =
      examples.empty() ? "" : (examples.size() < kMostExamples ? ": " : ", such as ") + host::quote_list(examples);
  return fmt::format("{} {}{}", host::count_of(rows, "row"), cause.text(wording), listed);
}

std::string host::option(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", kOptionStart, name, value.empty() ? "" : " ", value, kOptionEnd);
}

NoticeCode host::notice_code(std::string_view name) {
  const auto* found = std::ranges::find(kCodeNames, name);
  return found == kCodeNames.end() ? NoticeCode::other : static_cast<NoticeCode>(found - kCodeNames.begin());
}

}  // namespace logis
