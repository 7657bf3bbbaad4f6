#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

struct _cairo;  // NOLINT(bugprone-reserved-identifier): cairo's name

namespace tare::analysis {

enum class ImageFormat : uint8_t { svg, pdf };

// In points, from the top left.
struct Point {
  double x;
  double y;
};

// 0 is black and 1 white. Figures use nothing else, so they print as they look.
using Grey = double;

// A page that cairo draws on.
class Canvas {
 public:
  static constexpr double kWidth = 252;  // one column of a two-column paper
  static constexpr double kFontSize = 7;

  Canvas(ImageFormat format, double height);
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas();

  // Styles count from 0, and differ in dashes or in shape.
  void line(std::span<const Point> points, Grey grey = 0, double width = 0.5, size_t style = 0);
  void line(Point from, Point to, Grey grey = 0, double width = 0.5, size_t style = 0);
  void marker(Point centre, size_t style, bool filled);
  void box(Point corner, Point opposite, Grey fill, bool outlined = false);

  // `anchor` is 0 for the left end of the text, 0.5 for its middle and 1 for its right end.
  void text(Point place, const std::string& text, double anchor = 0, bool upright = true);
  [[nodiscard]] double width_of(const std::string& text) const;
  // With an ellipsis in its middle, if it is wider.
  [[nodiscard]] std::string fit(const std::string& text, double width) const;

  std::string finish();

 private:
  std::string bytes_;
  _cairo* context_;
};

}  // namespace tare::analysis
