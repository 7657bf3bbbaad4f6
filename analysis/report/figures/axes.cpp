#include "analysis/report/figures/axes.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/report/formats/sheet.hpp"

namespace tare::analysis {
namespace {

constexpr double kTick = 2;
constexpr double kLegendLine = 10;
constexpr double kSymbolWidth = 20;

std::string tick_label(double value) { return fmt::format("{:.6g}", value + 0.0); }

}  // namespace

void Axis::include(double value) {
  if (logarithmic_) value = std::log2(value);
  if (!std::isfinite(value)) return;
  least_ = std::min(least_, value);
  most_ = std::max(most_, value);
}

void Axis::place(double from, double to, double padding) {
  if (least_ > most_) least_ = most_ = 0;
  const double room = most_ > least_ ? padding * (most_ - least_) : std::max(1.0, std::abs(most_));
  least_ -= room;
  most_ += room;
  from_ = from;
  to_ = to;
}

double Axis::operator()(double value) const {
  return std::lerp(
      from_, to_,
      std::clamp(((logarithmic_ ? std::log2(value) : value) - least_) / (most_ - least_), 0.0, 1.0));
}

// Round values at least `spacing` points apart: powers of two, or multiples of 1, 2 or 5.
std::vector<double> Axis::ticks(double spacing, bool powers) const {
  const bool converted = logarithmic_ && !powers;
  const double least = converted ? std::exp2(least_) : least_;
  const double most = converted ? std::exp2(most_) : most_;
  const double wanted = (most - least) * spacing / std::abs(to_ - from_);
  const double decade = std::pow(10.0, std::floor(std::log10(wanted)));
  const double multiple = wanted <= decade ? 1 : wanted <= 2 * decade ? 2 : wanted <= 5 * decade ? 5 : 10;
  const double step = powers ? std::ceil(wanted) : multiple * decade;
  std::vector<double> values;
  for (auto index = std::llround(std::ceil(least / step)); static_cast<double>(index) * step <= most;
       ++index) {
    const double value = static_cast<double>(index) * step;
    values.push_back(powers ? std::exp2(value) : value);
  }
  return values;
}

void Axis::draw_below(Canvas& canvas, double y) const {
  canvas.line({from_, y}, {to_, y});
  for (const double value : ticks(logarithmic_ ? 13 : 22, logarithmic_)) {
    canvas.line({(*this)(value), y}, {(*this)(value), y + kTick});
    canvas.text({(*this)(value), y + kTick + 5}, tick_label(value), 0.5);
  }
}

void Axis::draw_left(Canvas& canvas, double x) const {
  canvas.line({x, from_}, {x, to_});
  // Within two octaves, powers of two would be too few to read a value off.
  for (const double value : ticks(12, logarithmic_ && most_ - least_ > 2)) {
    canvas.line({x - kTick, (*this)(value)}, {x, (*this)(value)});
    canvas.text({x - kTick - 1, (*this)(value)}, tick_label(value), 1);
  }
}

Legend::Legend(std::vector<std::string> names) : names_(std::move(names)) {
  size_t longest = 0;
  for (const auto& name : names_) longest = std::max(longest, count_characters(name));
  const double entry = kSymbolWidth + 0.6 * Canvas::kFontSize * static_cast<double>(longest);
  per_line_ = std::max<size_t>(static_cast<size_t>(Canvas::kWidth / entry), 1);
}

double Legend::height() const {
  const size_t lines = (names_.size() + per_line_ - 1) / per_line_;
  return 4 + kLegendLine * static_cast<double>(lines);
}

void Legend::draw(Canvas& canvas, const std::function<void(size_t, Point)>& symbol) const {
  const double width = Canvas::kWidth / static_cast<double>(per_line_);
  for (size_t entry = 0; entry < names_.size(); ++entry) {
    const size_t line = entry / per_line_;
    const Point start{width * static_cast<double>(entry % per_line_),
                      6 + kLegendLine * static_cast<double>(line)};
    symbol(entry, {start.x + kSymbolWidth / 2, start.y});
    canvas.text({start.x + kSymbolWidth, start.y}, canvas.fit(names_[entry], width - kSymbolWidth));
  }
}

}  // namespace tare::analysis
