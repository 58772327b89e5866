#include "cli/report/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "logis/table.hpp"

namespace logis::cli {
namespace {

constexpr double kTop = 10;
constexpr double kRight = 18;
constexpr double kBottom = 42;

double share(const Axis& axis, double value) {
  const double along = axis.logarithmic ? std::log(value / axis.low) / std::log(axis.high / axis.low)
                                        : (value - axis.low) / (axis.high - axis.low);
  return std::isnan(along) ? 0.5 : std::clamp(along, -10.0, 10.0);
}

/// Round values, with their labels.
std::vector<std::pair<double, std::string>> ticks(const Axis& axis, double most) {
  std::vector<std::pair<double, std::string>> found;
  const bool by_decade = axis.logarithmic && axis.high > 20 * axis.low;
  const double low = by_decade ? std::log10(axis.low) : axis.low;
  const double range = (by_decade ? std::log10(axis.high) : axis.high) - low;
  if (!axis.ticks || !(range > 0 && range < HUGE_VAL)) return found;
  double step = by_decade ? 1 : std::pow(10, std::floor(std::log10(range / most)));
  for (int k = 0; range / step > most; ++k) step *= k % 3 == 1 ? 2.5 : 2;
  for (int k = 0; k <= most; ++k) {
    const double at = (std::ceil(low / step - 1e-9) + k) * step + 0.0;
    if (at > low + range * (1 + 1e-9)) break;
    const double value = by_decade ? std::pow(10, at) : at;
    found.emplace_back(value, fmt::format("{:.{}g}", value, std::fabs(at) > 1e5 * step ? 12 : 7));
  }
  return found;
}

const char* dashes(bool dashed) { return dashed ? R"( stroke-dasharray="5 4")" : ""; }

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text))
    out +=
        std::string_view("&<>\"'").find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{};", int{c});
  return out;
}

double Plot::across(double x) const { return left() + share(x_, x) * (width_ - left() - kRight); }
double Plot::up(double y) const { return height_ - kBottom - share(y_, y) * (height_ - kBottom - kTop); }

std::string Plot::points(Values x, Values y) const {
  std::string list;
  for (size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
    if (std::isfinite(x[i] + y[i])) list += fmt::format("{:.1f},{:.1f} ", across(x[i]), up(y[i]));
  }
  return list;
}

void Plot::line(Values x, Values y, std::string_view colour, bool dashed) {
  marks_ += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.8"{}/>)", points(x, y), colour,
                        dashes(dashed));
}

void Plot::band(Values x, Values low, Values high, std::string_view colour) {
  const std::string back = points(std::vector(x.rbegin(), x.rend()), std::vector(high.rbegin(), high.rend()));
  marks_ += fmt::format(R"(<polygon points="{}{}" fill="{}" fill-opacity="0.2"/>)", points(x, low), back, colour);
}

void Plot::dot(double x, double y, std::string_view colour, double radius, bool hollow) {
  if (!std::isfinite(x + y)) return;
  marks_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" stroke="{}"/>)", across(x), up(y), radius,
                        hollow ? "#fff" : colour, colour);
}

void Plot::cell(double left, double right, double bottom, double top, std::string_view colour) {
  marks_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", across(left),
                        up(top), across(right) - across(left) + 0.7, up(bottom) - up(top) + 0.7,
                        colour);  // overlapping, to hide the seams
}

void Plot::key(std::string_view label, std::string_view colour) {
  const double y = kTop + 14 + 16 * key_count_++;
  keys_ += fmt::format(R"(<path d="M{} {}h20" stroke="{}" stroke-width="2"/><text x="{}" y="{}">{}</text>)",
                       left() + 10, y - 4, colour, left() + 36, y, escaped(label));
}

std::string Plot::svg(std::string_view description) const {
  const double floor = height_ - kBottom;
  const std::string area = fmt::format("{} {} {} {}", left(), kTop, width_ - left() - kRight, floor - kTop);
  std::string text = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" role="img" font-family="sans-serif" )"
      R"(font-size="12" fill="#222"><title>{2}</title><rect width="{0}" height="{1}" fill="#fff"/>)",
      width_, height_, escaped(description));
  for (const auto& [value, label] : ticks(x_, std::max(width_ / 70.0, 5.0))) {
    text += fmt::format(
        R"(<path d="M{0:.1f} {1}V{2}" stroke="#e6e6e6"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        across(value), kTop, floor, floor + 16, label);
  }
  for (const auto& [value, label] : ticks(y_, height_ / 50.0)) {
    text += fmt::format(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#e6e6e6"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
        left(), up(value), width_ - kRight, left() - 5, up(value) + 4, label);
  }
  // An inner svg clips its marks to the plotting area.
  text += fmt::format(R"(<svg x="{}" y="{}" width="{}" height="{}" viewBox="{}">{}</svg>{})", left(), kTop,
                      width_ - left() - kRight, floor - kTop, area, marks_, keys_);
  text += fmt::format(R"(<path d="M{} {}H{}" stroke="#222"/><text x="{}" y="{}" text-anchor="middle">{}</text>)",
                      left(), floor, width_ - kRight, (left() + width_ - kRight) / 2, height_ - 7, escaped(x_.title));
  return text +
         fmt::format(R"svg(<text transform="translate(12 {})rotate(-90)" text-anchor="middle">{}</text></svg>)svg",
                     (kTop + floor) / 2, escaped(y_.title));
}

}  // namespace logis::cli
