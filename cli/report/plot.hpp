// Small SVG charts that need no script, font or network.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace logis::cli {

/// The user's text, safe inside HTML or SVG.
std::string escaped(std::string_view text);

// Okabe and Ito's colours, which colour-blind readers can tell apart.
inline constexpr const char* kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
inline constexpr const char* kGrey = "#777";

struct Axis {
  std::string title;
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  bool ticks = true;
};

class Plot {
 public:
  using Values = std::span<const double>;

  Plot(Axis x, Axis y, int width = 460, int height = 320)
      : x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {}

  /// Points that are not finite are passed over.
  void line(Values x, Values y, std::string_view colour, bool dashed = false);
  void band(Values x, Values low, Values high, std::string_view colour);
  void dot(double x, double y, std::string_view colour, double radius = 3, bool hollow = false);
  void cell(double left, double right, double bottom, double top, std::string_view colour);
  void key(std::string_view label, std::string_view colour);

  std::string svg(std::string_view description) const;

 private:
  double left() const { return y_.ticks ? 62 : 12; }
  double across(double x) const;
  double up(double y) const;
  std::string points(Values x, Values y) const;

  Axis x_, y_;
  int width_, height_;
  std::string marks_;
  std::string keys_;
  int key_count_ = 0;
};

}  // namespace logis::cli
