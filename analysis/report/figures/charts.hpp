#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/report/figures/canvas.hpp"

// Three kinds of chart, from plain numbers to an image one column wide.
namespace tare::analysis {

struct Interval {
  double value;
  std::optional<std::pair<double, double>> ends;
};

// A row for each estimate, over a band around zero.
struct IntervalChart {
  struct Row {
    std::string label;
    Interval interval;
    size_t kind;  // a marker's style
  };
  std::string axis;
  double band;
  std::map<size_t, std::string> kinds;  // the legend
  std::vector<Row> rows;
};

struct StackedBars {
  struct Bar {
    std::string label;
    std::vector<double> parts;
  };
  std::string axis;
  std::vector<std::string> parts;
  std::vector<Bar> bars;
};

// Small panels of lines, with one legend.
struct LinePanels {
  struct Line {
    std::string name;
    std::vector<std::pair<double, Interval>> points;
  };
  struct Panel {
    std::string title;
    std::vector<Line> lines;
    std::vector<Point> ideal;
    double shaded_until = 0;
  };
  std::string x_axis;
  std::string y_axis;
  bool logarithmic = false;  // on both axes, and with markers
  std::vector<Panel> panels;
};

std::string draw(const IntervalChart& chart, ImageFormat format);
std::string draw(const StackedBars& chart, ImageFormat format);
std::string draw(const LinePanels& chart, ImageFormat format);

}  // namespace tare::analysis
