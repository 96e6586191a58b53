#include "http/formats/input/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits_input.h"
#include "http/formats/text/json_text.h"

namespace dendro {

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
  for (Problem& problem : part.problems) list(first_line + problem.line, std::move(problem.message));
  notices.insert(notices.end(), part.notices.begin(), part.notices.end());
}

void IngestReport::add_file(std::string_view file, IngestReport part) {
  for (Problem& problem : part.problems) {
    if (problems.size() == limits::listed_problems) break;
    problems.push_back({std::string(file), problem.line, std::move(problem.message)});
  }
  part.problems.clear();
  for (std::string& notice : part.notices) notice = fmt::format("{}: {}", file, notice);
  add(std::move(part));
}

std::string IngestReport::json(std::string_view failure) const {
  std::string out =
      fmt::format(R"({{"stored":{},"duplicates":{},"conflicts":{},"missing":{},"rejected":{},"problems":[)", stored,
                  duplicates, conflicts, missing, rejected);
  for (const Problem& problem : problems) {
    out += out.ends_with('[') ? "{" : ",{";
    if (!problem.file.empty()) out += fmt::format(R"("file":{},)", json_string(problem.file));
    if (problem.line != 0) out += fmt::format(R"("line":{},)", problem.line);
    out += fmt::format(R"("message":{}}})", json_string(problem.message));
  }
  out += R"(],"notices":[)";
  for (const std::string& notice : notices) out += (out.ends_with('[') ? "" : ",") + json_string(notice);
  out += ']';
  if (!failure.empty()) out += R"(,"error":)" + json_string(failure);
  return out + "}\n";
}

}  // namespace dendro
