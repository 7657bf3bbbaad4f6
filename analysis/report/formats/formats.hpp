#pragma once

#include <map>

#include "analysis/report/table.hpp"

// Whatever a label holds, it stays text in each of these.
namespace tare::analysis {

std::string write_text(const std::vector<Table>& tables);
std::string write_markdown(const std::vector<Table>& tables);
// Needs the packages booktabs and siunitx, and longtable for tables longer than a page.
std::string write_latex(const std::vector<Table>& tables);
std::string write_json(const std::vector<Table>& tables);
std::string write_csv(const Table& table);

struct Picture {
  std::string description;
  std::string svg;
};
// One file that opens offline. A picture follows the table whose name is its key.
std::string write_html(const std::vector<Table>& tables, const std::map<std::string, Picture>& pictures,
                       const std::string& page_template = "");

}  // namespace tare::analysis
