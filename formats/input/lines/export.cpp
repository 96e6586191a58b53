#include "formats/input/lines/export.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/input/lines/scanner.h"

namespace dendro {
namespace {

constexpr std::string_view create_database = "CREATE DATABASE ";
constexpr std::string_view database_comment = "# CONTEXT-DATABASE:";
constexpr std::string_view policy_comment = "# CONTEXT-RETENTION-POLICY:";

std::string_view name_after(std::string_view start, std::string_view line) {
  return trimmed(line.substr(start.size()), " \"\r\n");
}

bool is_statement(std::string_view line) {
  return line.starts_with(create_database) || line.starts_with("CREATE RETENTION POLICY ");
}

}  // namespace

bool is_influx_export(std::string_view head) {
  while (head.starts_with('#') && !head.starts_with(database_comment)) head.remove_prefix(head.find('\n') + 1);
  return head.starts_with(database_comment) || is_statement(head);
}

void ask_for_database(std::string_view head, Layout& layout) {
  std::set<std::string_view> names;
  for (std::string_view line; !head.empty(); head.remove_prefix(line.size())) {
    line = head.substr(0, head.find('\n') + 1);
    if (line.starts_with(create_database))
      names.insert(name_after(create_database, line.substr(0, line.find(" WITH "))));
    if (line.starts_with(database_comment)) names.insert(name_after(database_comment, line));
  }
  const ReadOptions& options = layout.options;
  if (options.database.empty()
          ? names.size() < 2
          : names.contains(std::string_view(options.database).substr(0, options.database.find('/'))))
    return;
  std::string listed;
  for (const std::string_view name : names)
    listed += listed.size() < limits::kib ? (listed.empty() ? "" : ", ") + in_quotes(name) : "";
  layout.ask("database", "NAME",
             fmt::format("the export holds the databases {}: pick one with {}", listed, options.spelt("database")));
}

Result<bool> ExportFilter::wants_points(const ReadOptions& options) {
  const std::string both = database_ + '/' + policy_;
  if (!options.database.empty() && options.database != database_ && options.database != both) return false;
  if (chosen_.empty()) chosen_ = both;
  if (chosen_ == both) return true;
  return error(Errc::invalid, "the export holds both {} and {}: pick one with {}", in_quotes(chosen_), in_quotes(both),
               options.spelt("database"));
}

Status ExportFilter::filter(std::string& block, const ReadOptions& options) {
  std::string kept;
  kept.reserve(block.size());
  bool follows_point = false;
  bool is_wanted = false;
  for (std::string_view rest = block, point; !rest.empty(); rest.remove_prefix(point.size())) {
    point = rest.substr(0, first_point(rest));
    if (point.starts_with(database_comment)) database_ = name_after(database_comment, point);
    if (point.starts_with(policy_comment)) policy_ = name_after(policy_comment, point);
    const bool is_point = !point.starts_with('#') && !is_statement(point) && point.size() > 2;
    if (!std::exchange(follows_point, is_point) && is_point) {
      TRY_ASSIGN(is_wanted, wants_points(options));
    }
    is_point&& is_wanted ? kept.append(point)
                         : kept.append(static_cast<std::size_t>(std::ranges::count(point, '\n')), '\n');
  }
  block = std::move(kept);
  return ok;
}

}  // namespace dendro
