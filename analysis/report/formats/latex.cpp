#include <algorithm>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/ranges.h>

#include "analysis/common/text.hpp"
#include "analysis/report/formats/formats.hpp"
#include "analysis/report/formats/sheet.hpp"

namespace tare::analysis {
namespace {

// What a page holds with caption and notes, and a line holds in \small, on article's 345 points.
constexpr size_t kLinesOfAPage = 40;
constexpr size_t kCharactersOfALine = 66;
constexpr size_t kLongestLabel = 22;

// pdflatex knows Latin letters. Greek ones become symbols, and for the rest it shows their code, where
// XeTeX and LuaTeX get the character.
std::string beyond_latin(const std::string& text) {
  using boost::locale::conv::utf_to_utf;
  constexpr std::u32string_view kSymbols = U"αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≈→";
  static const auto names = split(
      "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
      "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq approx to",
      " ");
  std::string result;
  for (const char32_t letter : utf_to_utf<char32_t>(text)) {
    const auto own = utf_to_utf<char>(std::u32string(1, letter));
    if (const auto place = kSymbols.find(letter); place != std::u32string_view::npos) {
      result += fmt::format("$\\{}$", names.at(place));
    } else if (letter < 0x100 || std::u32string_view(U"–—‘’“”…€").find(letter) != std::u32string_view::npos) {
      result += own;
    } else {
      result += fmt::format(
          R"(\ifcsname u8:\detokenize{{{0}}}\endcsname {0}\else\ifdefined\Uchar {0}\else[U+{1:04X}]\fi\fi{{}})",
          own, uint32_t{letter});
    }
  }
  return result;
}

std::string escape_specials(std::string_view text) {
  return escape(text, [&](char letter) -> std::string {
    switch (letter) {
      case '\\': return R"(\textbackslash{})";
      case '~': return R"(\textasciitilde{})";
      case '^': return R"(\textasciicircum{})";
      case '<': return R"(\textless{})";
      case '>': return R"(\textgreater{})";
      case '|': return R"(\textbar{})";
      case '"': return R"(\texttt{\char34})";
      case '`': return R"(\textasciigrave{})";
      case '/': return R"(/\allowbreak{})";
      case '-': return text.find("--") != std::string_view::npos ? "-{}" : "";  // or a dash would form
      default:
        return std::string_view("&%$#_{}").find(letter) != std::string_view::npos ? std::string{'\\', letter}
                                                                                  : "";
    }
  });
}

std::string latex(std::string_view text) { return beyond_latin(escape_specials(text)); }

std::string number_format(const Sheet& sheet, size_t column) {
  size_t whole = 1;
  size_t decimals = 0;
  bool negative = false;
  bool bounded = false;
  for (const auto& row : sheet.rows) {
    const std::string& text = row[column];
    if (text.empty()) continue;
    const size_t point = std::min(text.find('.'), text.size());
    negative |= text[0] == '-';
    bounded |= text[0] == '<';
    whole = std::max(whole, point - text.find_first_not_of("<-"));
    decimals = std::max(decimals, text.size() - std::min(point + 1, text.size()));
  }
  return fmt::format("S[table-format={}{}{}.{}]", bounded ? "<" : "", negative ? "-" : "", whole, decimals);
}

// A heading of several words takes two lines.
std::vector<std::string> heading_lines(const std::string& heading) {
  const auto space = heading.rfind(' ');
  if (space == std::string::npos) return {heading};
  return {heading.substr(0, space), heading.substr(space + 1)};
}

class LatexTable {
 public:
  explicit LatexTable(const Table& table) : table_(&table), sheet_(sheet_of(table)) {
    for (size_t index = 0; index < sheet_.columns.size(); ++index) add_column(index);
  }

  [[nodiscard]] std::string write() const {
    const auto caption = fmt::format(R"(\caption{{{}. {}}}\label{{tab:{}}})", latex(table_->title),
                                     latex(table_->caption), table_->name);
    const auto head = fmt::format("\\toprule\n{} \\\\\n\\midrule\n", fmt::join(headings_, " & "));
    const auto style = fmt::format("\\{}\\setlength{{\\tabcolsep}}{{3pt}}\n", font());
    if (lines() <= kLinesOfAPage) {
      return fmt::format(
          "\\begin{{table}}[htbp]\n\\centering\\setlength{{\\belowcaptionskip}}{{4pt}}\n{}\n{}\\begin{{"
          "tabular}}{{@{{}}{}@{{}}}}\n{}{}\\bottomrule\n"
          "\\end{{tabular}}\n{}\\end{{table}}\n",
          caption, style, specification_, head, body(), notes());
    }
    return fmt::format(
        "\\begingroup\n{0}\\setlength{{\\LTcapwidth}}{{\\linewidth}}\n\\begin{{longtable}}{{@{{}}{1}@{{}}}}"
        "\n{2} \\\\\n"
        "{3}\\endfirsthead\n{3}\\endhead\n\\bottomrule\n\\endfoot\n{4}\\end{{longtable}}\n{5}\\endgroup\n",
        style, specification_, caption, head, body(), notes());
  }

 private:
  void add_column(size_t index) {
    const Column& column = sheet_.columns[index];
    const bool is_number = column.role == Column::Role::number;
    size_t width = 0;
    auto lines = heading_lines(column.heading);
    for (auto& line : lines) {
      width = std::max(width, count_characters(line));
      line = '{' + latex(line) + '}';
    }
    headings_.push_back(lines.size() == 1 ? lines[0]
                                          : fmt::format(R"({{\shortstack[{}]{{{}}}}})", is_number ? 'c' : 'l',
                                                        fmt::join(lines, R"(\\)")));
    for (const auto& row : sheet_.rows) width = std::max(width, count_characters(row[index]));
    const size_t room = column.role == Column::Role::prose ? kCharactersOfALine / 2 : kLongestLabel;
    if (is_number || width <= room) {
      specification_ += is_number ? number_format(sheet_, index) : "l";
    } else {
      specification_ += fmt::format("p{{{}em}}", room / 2);
      lines_a_row_ = std::max(lines_a_row_, width / room + 1);
      wrapped_.push_back(index);
      width = room;
    }
    characters_ += width + 1;
  }

  [[nodiscard]] const char* font() const {
    const auto fits = [&](double size) {
      return static_cast<double>(characters_) * size <= kCharactersOfALine * 9;
    };
    return fits(9) ? "small" : fits(8) ? "footnotesize" : fits(7) ? "scriptsize" : "tiny";
  }

  [[nodiscard]] size_t lines() const { return sheet_.rows.size() * lines_a_row_ + sheet_.footnotes.size(); }

  [[nodiscard]] std::string body() const {
    std::string text;
    for (const auto& row : sheet_.rows) {
      std::vector<std::string> cells;
      for (const auto& cell : row) {
        const size_t index = cells.size();
        // In braces, or a label that starts with [ or * would be read as part of the line break before it.
        if (std::ranges::count(wrapped_, index) > 0) {
          cells.push_back(fmt::format(R"({{}}\rightskip=0pt plus 1fil\relax {})", latex(cell)));
        } else {
          cells.push_back(sheet_.columns[index].role == Column::Role::number && !cell.empty()
                              ? cell
                              : '{' + latex(cell) + '}');
        }
      }
      text += fmt::format("{} \\\\\n", fmt::join(cells, " & "));
    }
    return text;
  }

  [[nodiscard]] std::string notes() const {
    if (sheet_.footnotes.empty()) return "";
    return fmt::format("\\par\\smallskip{{\\footnotesize\\raggedright {}\\par}}\n",
                       latex(fmt::to_string(fmt::join(sheet_.footnotes, " "))));
  }

  const Table* table_;
  Sheet sheet_;
  std::string specification_;
  std::vector<std::string> headings_;
  std::vector<size_t> wrapped_;
  size_t characters_ = 0;
  size_t lines_a_row_ = 1;
};

}  // namespace

std::string write_latex(const std::vector<Table>& tables) {
  std::string text = "% Needs \\usepackage{booktabs,siunitx,longtable}\n";
  for (const auto& table : tables) {
    if (table.columns.empty()) {
      text += fmt::format("\n\\paragraph{{{}.}} {}\n", latex(table.title), latex(table.caption));
    } else {
      text += '\n' + (table.rows.empty() ? fmt::format("% The table {} has no rows.\n", table.name)
                                         : LatexTable(table).write());
    }
  }
  return text;
}

}  // namespace tare::analysis
