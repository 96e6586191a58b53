#include "formats/input/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/limits_input.h"
#include "formats/admin/operation_json.h"
#include "formats/input/preview.h"
#include "formats/text/json_writer.h"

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

std::string ProblemKind::text() const {
  std::string text = lines.front() == 0 ? message : fmt::format("line {}: {}", lines.front(), message);
  const std::size_t named = lines.front() == 0 ? 1 : lines.size();
  for (std::size_t i = 1; i < named; ++i) text += fmt::format("{} line {}", i == 1 ? "; likewise" : ",", lines[i]);
  if (count > named)
    text += fmt::format("{} and {} more like it, {} in all", named == 1 ? ";" : "", count - named, count);
  return text;
}

std::string* IngestReport::count_in_kind(std::uint64_t cause, std::uint64_t line) {
  auto kind = std::ranges::find(kinds, cause, &ProblemKind::cause);
  if (kind == kinds.end() && kinds.size() == limits::listed_problems) return nullptr;
  if (kind == kinds.end()) kind = kinds.insert(kind, ProblemKind{cause});
  ++kind->count;
  std::vector<std::uint64_t>& lines = kind->lines;
  if (lines.size() == limits::lines_of_a_kind && line >= lines.back()) return nullptr;
  const auto place = std::ranges::lower_bound(lines, line);
  if (place != lines.end() && *place == line) return nullptr;
  lines.insert(place, line);
  lines.resize(std::min(lines.size(), limits::lines_of_a_kind));
  return lines.front() == line ? &kind->message : nullptr;
}

void IngestReport::reject_with(std::uint64_t line, const std::string& message) {
  std::uint64_t shape = 0;
  bool quoted = false;
  for (const char letter : message) {
    if (letter == '"') quoted = !quoted;
    if (!quoted && letter >= 'a' && letter <= 'z') shape = shape * 31 + static_cast<std::uint64_t>(letter);
  }
  reject(
      line, [&] { return message; }, shape);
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
  corrected += part.corrected;
  faulty_lines.add(part.faulty_lines, first_line);
  for (Problem& problem : part.problems) list(first_line + problem.line, std::move(problem.message));
  for (std::string& text : part.notices) notice(std::move(text));
  for (ProblemKind& kind : part.kinds) {
    for (const std::uint64_t line : kind.lines) {
      if (std::string* const message = count_in_kind(kind.cause, first_line + line)) *message = kind.message;
    }
    const auto known = std::ranges::find(kinds, kind.cause, &ProblemKind::cause);
    if (known != kinds.end()) known->count += kind.count - kind.lines.size();
  }
  std::ranges::stable_sort(kinds, {}, [](const ProblemKind& kind) { return std::tie(kind.file, kind.lines.front()); });
  open.insert(open.end(), part.open.begin(), part.open.end());
  for (TableSection& section : part.sections) sections.push_back(std::move(section));
}

void IngestReport::add_file(std::string_view file, IngestReport part) {
  for (Problem& problem : part.problems) {
    if (problems.size() == limits::listed_problems) break;
    problems.push_back({std::string(file), problem.line, std::move(problem.message)});
  }
  part.problems.clear();
  part.sections.clear();
  for (ProblemKind& kind : part.kinds) {
    kind.file = file;
    kind.cause = hash64(file, kind.cause);
    if (kinds.size() < limits::listed_problems) kinds.push_back(std::move(kind));
  }
  part.kinds.clear();
  part.faulty_lines = {};
  if (part.replaced > 0)
    part.notices.push_back(fmt::format("{} readings took the place of other values", part.replaced));
  if (part.corrected > 0)
    part.notices.push_back(
        fmt::format("{} readings have been corrected or completed, and the corrections stay", part.corrected));
  for (const std::string& text : std::exchange(part.notices, {})) notices.push_back(fmt::format("{}: {}", file, text));
  add(std::move(part));
}

std::string IngestReport::json(const OperationOutcome& operation, std::string_view failure,
                               const std::vector<Preview>* dry_run) const {
  return json_object([&](JsonWriter& json) {
           json.member("stored", stored).member("duplicates", duplicates).member("conflicts", conflicts);
           json.member("missing", missing).member("rejected", rejected);
           if (replaced > 0) json.member("replaced", replaced);
           if (skipped > 0) json.member("skipped", skipped);
           if (corrected > 0) json.member("corrected", corrected);
           write_outcome(json, operation);
           if (dry_run != nullptr) {
             json.key("dry_run").open_array();
             for (const Preview& preview : *dry_run) preview.write_json(json);
             json.close_array();
           }
           write_remarks(json, failure);
         }) +
         '\n';
}

void IngestReport::write_remarks(JsonWriter& json, std::string_view failure) const {
  json.key("problems").open_array();
  for (const Problem& problem : problems) {
    json.open_object();
    if (!problem.file.empty()) json.member("file", problem.file);
    if (problem.line != 0) json.member("line", problem.line);
    json.member("message", problem.message).close_object();
  }
  json.close_array().key("notices").array_of(notices);
  if (!kinds.empty()) {
    json.key("kinds").open_array();
    for (const ProblemKind& kind : kinds) {
      json.open_object();
      if (!kind.file.empty()) json.member("file", kind.file);
      json.member("count", kind.count).key("lines").array_of(kind.lines).member("message", kind.message).close_object();
    }
    json.close_array();
  }
  if (!open.empty()) {
    json.key("open").open_array();
    for (const auto& [parameter, value, reason] : open)
      json.open_object().member("parameter", parameter).member("value", value).member("reason", reason).close_object();
    json.close_array();
  }
  if (!failure.empty()) json.member("error", failure);
}

}  // namespace dendro
