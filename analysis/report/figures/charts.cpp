#include "analysis/report/figures/charts.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/report/figures/axes.hpp"

namespace tare::analysis {
namespace {

constexpr double kRight = Canvas::kWidth - 9;
constexpr double kBelowAxis = 24;

void include(Axis& axis, const Interval& interval) {
  axis.include(interval.value);
  if (!interval.ends) return;
  axis.include(interval.ends->first);
  axis.include(interval.ends->second);
}

// Labels down the left, and a value axis below.
class RowFrame {
 public:
  static constexpr double kRow = 10;

  template <typename Rows>
  RowFrame(ImageFormat format, const Legend& legend, const Rows& rows)
      : top_(legend.height()),
        bottom_(top_ + kRow * static_cast<double>(rows.size())),
        canvas_(format, bottom_ + kBelowAxis) {
    for (const auto& row : rows) left_ = std::max(left_, canvas_.width_of(row.label) + 6);
    left_ = std::min(left_, Canvas::kWidth / 2);
    for (size_t index = 0; index < rows.size(); ++index) {
      canvas_.text({left_ - 4, middle(index)}, canvas_.fit(rows[index].label, left_ - 5), 1);
    }
  }

  [[nodiscard]] double middle(size_t row) const { return top_ + kRow * (static_cast<double>(row) + 0.5); }
  [[nodiscard]] double left() const { return left_; }
  [[nodiscard]] double top() const { return top_; }
  [[nodiscard]] double bottom() const { return bottom_; }
  Canvas& canvas() { return canvas_; }

  std::string finish(const Axis& axis, const std::string& title) {
    axis.draw_below(canvas_, bottom_);
    canvas_.text({kRight, bottom_ + 18}, canvas_.fit(title, kRight), 1);
    return canvas_.finish();
  }

 private:
  double top_;
  double bottom_;
  double left_ = 0;
  Canvas canvas_;
};

Grey shade(size_t part, size_t parts) {
  // Light and dark in turn, so that neighbours differ.
  const size_t step = part % 2 == 0 ? part / 2 : (parts + part) / 2;
  return static_cast<double>(step) / static_cast<double>(std::max<size_t>(parts - 1, 1));
}

void draw_line(Canvas& canvas, const LinePanels::Line& line, const Axis& x, const Axis& y, size_t style,
               bool marked) {
  std::vector<Point> points;
  for (const auto& [place, interval] : line.points) {
    // A little aside, so that the arms' intervals do not hide each other.
    const double across = x(place) + (marked ? 1.2 * static_cast<double>(style % 5) : 0);
    points.push_back({across, y(interval.value)});
    if (interval.ends) canvas.line({across, y(interval.ends->first)}, {across, y(interval.ends->second)});
  }
  canvas.line(points, marked || style % 2 == 0 ? 0 : 0.45, 0.7, style);
  if (!marked) return;
  for (const Point point : points) canvas.marker(point, style, style == 0);
}

void draw_panel(Canvas& canvas, const LinePanels& chart, const LinePanels::Panel& panel,
                const std::vector<std::string>& names, Point corner, Point opposite) {
  Axis x(chart.logarithmic);
  Axis y(chart.logarithmic);
  if (!chart.logarithmic) y.include(0);
  for (const auto& line : panel.lines) {
    for (const auto& [place, interval] : line.points) {
      x.include(place);
      include(y, interval);
    }
  }
  for (const auto& point : panel.ideal) y.include(point.y);
  const double left = corner.x + 22;
  const double top = corner.y + 11;
  const double bottom = opposite.y - 14;
  x.place(left, opposite.x - 4);
  y.place(bottom, top);
  canvas.text({opposite.x - 4, corner.y + 5}, canvas.fit(panel.title, opposite.x - corner.x - 8), 1);
  if (panel.shaded_until > 0) canvas.box({left, top}, {x(panel.shaded_until), bottom}, 0.88);
  std::vector<Point> ideal;
  ideal.reserve(panel.ideal.size());
  for (const auto& point : panel.ideal) ideal.push_back({x(point.x), y(point.y)});
  canvas.line(ideal, 0.75, 2);
  x.draw_below(canvas, bottom);
  y.draw_left(canvas, left);
  for (const auto& line : panel.lines) {
    draw_line(canvas, line, x, y, std::ranges::find(names, line.name) - names.begin(), chart.logarithmic);
  }
}

}  // namespace

std::string draw(const IntervalChart& chart, ImageFormat format) {
  std::vector<std::string> names;
  names.reserve(chart.kinds.size());
  for (const auto& [kind, name] : chart.kinds) names.push_back(name);
  const Legend legend(names);
  RowFrame frame(format, legend, chart.rows);
  Canvas& canvas = frame.canvas();
  const auto mark = [&](size_t kind, Point centre) { canvas.marker(centre, kind, kind % 4 != 0); };
  legend.draw(canvas, [&](size_t entry, Point centre) {
    mark(std::next(chart.kinds.begin(), static_cast<ptrdiff_t>(entry))->first, centre);
  });
  Axis x;
  include(x, {0, {{-chart.band, chart.band}}});
  for (const auto& row : chart.rows) include(x, row.interval);
  x.place(frame.left(), kRight);
  canvas.box({x(-chart.band), frame.top()}, {x(chart.band), frame.bottom()}, 0.85);
  canvas.line({x(0), frame.top()}, {x(0), frame.bottom()}, 0.4);
  for (size_t index = 0; const auto& [label, interval, kind] : chart.rows) {
    const double y = frame.middle(index++);
    if (interval.ends) canvas.line({x(interval.ends->first), y}, {x(interval.ends->second), y}, 0, 0.9);
    mark(kind, {x(interval.value), y});
  }
  return frame.finish(x, chart.axis);
}

std::string draw(const StackedBars& chart, ImageFormat format) {
  const Legend legend(chart.parts);
  RowFrame frame(format, legend, chart.bars);
  Canvas& canvas = frame.canvas();
  const auto bar = [&](size_t part, double from, double to, double y) {
    canvas.box({from, y - 3.5}, {to, y + 3.5}, shade(part, chart.parts.size()), /*outlined=*/true);
  };
  legend.draw(canvas, [&](size_t part, Point centre) { bar(part, centre.x - 5, centre.x + 6, centre.y); });
  Axis x;
  x.include(0);
  for (const auto& [label, parts] : chart.bars) x.include(std::reduce(parts.begin(), parts.end()));
  x.place(frame.left(), kRight, 0);
  for (size_t index = 0; index < chart.bars.size(); ++index) {
    double reached = 0;
    for (size_t part = 0; const double length : chart.bars[index].parts) {
      bar(part++, x(reached), x(reached + length), frame.middle(index));
      reached += length;
    }
  }
  return frame.finish(x, chart.axis);
}

std::string draw(const LinePanels& chart, ImageFormat format) {
  std::vector<std::string> names;
  for (const auto& panel : chart.panels) {
    for (const auto& line : panel.lines) {
      if (std::ranges::count(names, line.name) == 0) names.push_back(line.name);
    }
  }
  auto entries = names;
  if (!chart.panels[0].ideal.empty()) entries.emplace_back("ideal");
  const Legend legend(entries);
  const size_t across = chart.logarithmic && chart.panels.size() > 1 ? 2 : 1;
  const size_t down = (chart.panels.size() + across - 1) / across;
  constexpr double kLeft = 10;
  const Point size{(Canvas::kWidth - kLeft) / static_cast<double>(across),
                   chart.panels.size() > 1 ? 92.0 : 140.0};
  const double bottom = legend.height() + size.y * static_cast<double>(down);

  Canvas canvas(format, bottom + 10);
  legend.draw(canvas, [&](size_t entry, Point centre) {
    const Point from{centre.x - 8, centre.y};
    const Point to{centre.x + 8, centre.y};
    if (entry == names.size()) return canvas.line(from, to, 0.75, 2);
    canvas.line(from, to, chart.logarithmic || entry % 2 == 0 ? 0 : 0.45, 0.7, entry);
    if (chart.logarithmic) canvas.marker(centre, entry, entry == 0);
  });
  for (size_t index = 0; index < chart.panels.size(); ++index) {
    const size_t row = index / across;
    const Point corner{kLeft + size.x * static_cast<double>(index % across),
                       legend.height() + size.y * static_cast<double>(row)};
    draw_panel(canvas, chart, chart.panels[index], names, corner, {corner.x + size.x, corner.y + size.y});
  }
  canvas.text({(kLeft + Canvas::kWidth) / 2, bottom + 4}, canvas.fit(chart.x_axis, kRight), 0.5);
  canvas.text({5, (legend.height() + bottom) / 2}, chart.y_axis, 0.5, /*upright=*/false);
  return canvas.finish();
}

}  // namespace tare::analysis
