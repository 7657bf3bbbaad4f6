// Prints the tables of power and limits in docs/statistics.md, and that of docs/history.md.

#include <fmt/format.h>

#include "tests/analysis/history_simulation.hpp"
#include "tests/analysis/simulation.hpp"

namespace {

using tare::test::Scenario;
using tare::test::Simulation;

void print_power() {
  fmt::print(
      "| Blocks | Coverage | Tables with a false difference | 2% called equivalent | 0% called equivalent | "
      "Power at 1% | at 2% | at 5% |\n");
  fmt::print("| ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n");
  for (const int blocks : {3, 6, 10, 20}) {
    const auto at = [&](double overhead) {
      return Simulation({.blocks = blocks, .rows = 12, .overhead_pct = overhead}).run(10'000);
    };
    const auto none = at(0);
    const auto margin = at(2);
    fmt::print("| {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.0f}% | {:.0f}% | {:.0f}% | {:.0f}% |\n", blocks,
               100 * none.covered, 100 * none.any_difference, 100 * margin.equivalent, 100 * none.equivalent,
               100 * at(1).slower, 100 * margin.slower, 100 * at(5).slower);
  }
}

void print_limits() {
  fmt::print("\n| Departure | Coverage, 6 blocks | 20 blocks | Called equivalent, 6 blocks | 20 blocks |\n");
  fmt::print("| --- | ---: | ---: | ---: | ---: |\n");
  for (auto [name, scenario] : std::initializer_list<std::pair<const char*, Scenario>>{
           {"None", {}},
           {"Skew: the runtime's run noise is exponential", {.skewed = true}},
           {"Stalls: 1 in 10 of the runtime's runs takes 35% longer (3% on average)",
            {.stall_probability = 0.1}},
           {"Drift of 0.5% a run, in balanced blocks", {.drift = 0.005}},
           {"The same drift, with the arms measured one after the other",
            {.drift = 0.005, .balanced = false}}}) {
    const auto few = Simulation(scenario).run(40'000);
    scenario.blocks = 20;
    const auto many = Simulation(scenario).run(40'000);
    fmt::print("| {} | {:.0f}% | {:.0f}% | {:.0f}% | {:.0f}% |\n", name, 100 * few.covered,
               100 * many.covered, 100 * few.equivalent, 100 * many.equivalent);
  }
}

void print_history() {
  fmt::print(
      "\n| Suite | Noise from week to week | Years with a false alarm | Found after 8 weeks | 13 weeks | 26 "
      "weeks |\n");
  fmt::print("| --- | --- | ---: | ---: | ---: | ---: |\n");
  for (const auto& [noise, suite] : std::initializer_list<std::pair<const char*, tare::test::Suite>>{
           {"1%", {.cells = 1}},
           {"1%", {}},
           {"1%", {.cells = 25, .arms = 4}},
           {"1%, nearly all of it shared by the whole machine",
            {.cells = 25, .arms = 4, .own_noise = 0.003, .machine_noise = 0.0095}},
           {"1% in the cell that steps, and up to 5% in the others",
            {.cells = 25, .arms = 4, .spread = 5}}}) {
    tare::test::Years years(suite);
    const double false_alarms = years.false_alarms(1000);
    fmt::print("| {} by {} | {} | {:.1f}% |", suite.cells, suite.arms, noise, 100 * false_alarms);
    for (const size_t weeks : {8, 13, 26})
      fmt::print(" {:.0f}% |", 100 * years.found_in_two_weeks(500, weeks));
    fmt::print("\n");
  }
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  print_power();
  print_limits();
  print_history();
}
