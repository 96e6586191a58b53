#include "formats/input/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/limits_input.h"
#include "formats/text/json_text.h"

namespace dendro {

bool LineSet::contains(std::uint64_t line) const {
  const auto page = pages_.find(line / page_lines);
  return page != pages_.end() && page->second[line % page_lines];
}

void LineSet::add(const LineSet& other, std::uint64_t offset) {
  for (const auto& [number, lines] : other.pages_) {
    const std::uint64_t first = number * page_lines + offset;
    pages_[first / page_lines] |= lines << first % page_lines;
    if (first % page_lines != 0) pages_[first / page_lines + 1] |= lines >> (page_lines - first % page_lines);
  }
}

void IngestReport::notice(std::string text) {
  if (notices.size() < limits::listed_problems && std::ranges::count(notices, text) == 0) {
    notices.push_back(std::move(text));
  }
}

bool IngestReport::has_room_for(std::uint64_t line) const {
  return problems.size() < limits::listed_problems || line < problems.back().line;
}

void IngestReport::list(std::uint64_t line, std::string message) {
  if (!has_room_for(line)) return;
  problems.insert(std::ranges::upper_bound(problems, line, {}, &Problem::line), {{}, line, std::move(message)});
  if (problems.size() > limits::listed_problems) problems.pop_back();
}

void IngestReport::add(IngestReport part, std::uint64_t first_line) {
  stored += part.stored;
  duplicates += part.duplicates;
  conflicts += part.conflicts;
  missing += part.missing;
  rejected += part.rejected;
  replaced += part.replaced;
  skipped += part.skipped;
  faulty_lines.add(part.faulty_lines, first_line);
  for (Problem& problem : part.problems) list(first_line + problem.line, std::move(problem.message));
  for (std::string& text : part.notices) notice(std::move(text));
}

void IngestReport::add_file(std::string_view file, IngestReport part) {
  for (Problem& problem : part.problems) {
    if (problems.size() == limits::listed_problems) break;
    problems.push_back({std::string(file), problem.line, std::move(problem.message)});
  }
  part.problems.clear();
  part.faulty_lines = {};
  if (part.replaced > 0)
    part.notices.push_back(fmt::format("{} readings took the place of other values", part.replaced));
  for (const std::string& text : std::exchange(part.notices, {})) notices.push_back(fmt::format("{}: {}", file, text));
  add(std::move(part));
}

std::string IngestReport::json(std::string_view failure, std::string_view members) const {
  std::string out = fmt::format(R"({{"stored":{},"duplicates":{},"conflicts":{},"missing":{},"rejected":{})", stored,
                                duplicates, conflicts, missing, rejected);
  if (replaced > 0) out += fmt::format(R"(,"replaced":{})", replaced);
  if (skipped > 0) out += fmt::format(R"(,"skipped":{})", skipped);
  return fmt::format("{}{},{}}}\n", out, members, remarks_json(failure));
}

std::string IngestReport::remarks_json(std::string_view failure) const {
  std::string out = R"("problems":[)";
  for (const Problem& problem : problems) {
    out += out.ends_with('[') ? "{" : ",{";
    if (!problem.file.empty()) out += fmt::format(R"("file":{},)", json_string(problem.file));
    if (problem.line != 0) out += fmt::format(R"("line":{},)", problem.line);
    out += fmt::format(R"("message":{}}})", json_string(problem.message));
  }
  out += R"(],"notices":[)";
  for (const std::string& text : notices) out += (out.ends_with('[') ? "" : ",") + json_string(text);
  out += ']';
  if (!failure.empty()) out += R"(,"error":)" + json_string(failure);
  return out;
}

}  // namespace dendro
