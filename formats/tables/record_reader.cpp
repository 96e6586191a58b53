#include "formats/tables/record_reader.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/limits_tables.h"
#include "base/text.h"
#include "formats/admin/operation_json.h"
#include "formats/text/csv_text.h"
#include "formats/text/json_writer.h"
#include "formats/time_arguments.h"

namespace dendro {
namespace {

constexpr auto importing_parameters = std::to_array<Parameter>({
    {"time", "TIME", "When the rows were true, or now; a field that has changed since keeps its value"},
    {"source", "NAME", "Where the rows come from, which each field that they change will show"},
    {"replace", "", "Unset the fields that a row leaves empty, instead of leaving them as they are",
     Parameter::Kind::boolean},
    {"skip", "COLUMN", "Leave this column or key out; * is a wildcard, and \\* a star", Parameter::Kind::repeated},
    {"rename", "OLD=NEW", "Read a column or a key as that field", Parameter::Kind::repeated},
    {"missing", "TEXT", "Text that stands for an empty cell, such as NULL", Parameter::Kind::repeated},
    {"timezone", "ZONE|OFFSET", "The zone of times that state none"},
    {"date_order", "dmy|mdy|ymd", "The order in dates such as 01/02/03"},
    {"decimal_mark", "point|comma", "The mark in the numbers of CSV; a point by default"},
    {"separator", "CHARACTER", "What lies between cells, or tab; found by default"},
    {"encoding", "NAME", "The text's encoding, such as latin1 or utf-16; UTF-8 by default"},
});

Status check_utf8(std::string_view row, const ReadOptions& options) {
  if (is_utf8(row)) return ok;
  return error(Errc::invalid, "the row is not UTF-8 text: name the file's encoding, such as latin1, with {}",
               options.spelt("encoding"));
}

}  // namespace

std::span<const Parameter> import_parameters() { return importing_parameters; }

Result<ImportOptions> parse_import_options(const Query& query, Spelling spelling, std::int64_t now) {
  TRY(Given::check(query, spelling, importing_parameters, {"r", "pr", "w", "dw", "pw"}));
  Query of_reading;
  for (const auto& [name, value] : query.parameters()) {
    if (name != "time" && name != "source") of_reading.add(name, value);
  }
  ImportOptions options{.source = std::string(query.find("source").value_or(""))};
  TRY_ASSIGN(options.read, parse_read_options(of_reading, spelling, now));
  options.read.records = true;
  TRY_ASSIGN(options.time, time_argument(query, spelling, "time", now));
  TRY(check_same_instant(query, spelling, "time", std::nullopt, options.read.zone));
  if (query.find("time") == "now") options.time = import_time(now - limits::import_time_step);
  return options;
}

std::int64_t import_time(std::int64_t time) {
  return (floor_div(time, limits::import_time_step) + 1) * limits::import_time_step;
}

void ImportReport::add(const std::vector<std::uint64_t>& lines, const std::vector<ChangeOutcome>& outcomes) {
  using Verdict = ChangeOutcome::Verdict;
  for (std::size_t i = 0; i < std::min(lines.size(), outcomes.size()); ++i) {
    const Verdict verdict = outcomes[i].verdict;
    passed_over += outcomes[i].passed_over.size();
    if (verdict == Verdict::rejected) {
      faults.reject(lines[i], [&] { return outcomes[i].reason; });
    } else {
      ++(verdict == Verdict::created   ? created
         : verdict == Verdict::updated ? updated
         : verdict == Verdict::deleted ? deleted
         : verdict == Verdict::older   ? older
                                       : unchanged);
    }
  }
}

std::string ImportReport::json(const OperationOutcome& operation, std::string_view failure) const {
  return json_object([&](JsonWriter& json) {
           json.member("created", created)
               .member("updated", updated)
               .member("unchanged", unchanged)
               .member("deleted", deleted);
           json.member("older", older).member("passed_over", passed_over).member("rejected", faults.rejected);
           write_outcome(json, operation);
           if (operation.dry_run) json.member("dry_run", true);
           faults.write_remarks(json, failure);
         }) +
         '\n';
}

Result<RecordReader> RecordReader::open(const Catalog& table, const Layout& layout, const ImportOptions& options) {
  RecordReader reader(table, layout, options);
  if (layout.syntax != Syntax::table || layout.columns.empty()) return reader;
  const ReadOptions& read = options.read;
  std::optional<std::size_t> id_column;
  for (const auto& column : layout.columns) {
    const std::string name = read.renamed(column.name);
    Column& bound = reader.columns_.emplace_back();
    if (name.empty() || !read.wants(column.name)) continue;
    bound = {table.find(name), is_own_member(name) ? name : ""};
    if (bound.field == nullptr && bound.own.empty()) {
      return error(Errc::invalid,
                   "the column {} is no field of the table, or none that you may write: define it, or give {} or {}",
                   in_quotes(name), read.spelt("rename"), read.spelt("skip"));
    }
    const auto same = [&](const Column& other) { return other.field == bound.field && other.own == bound.own; };
    if (std::ranges::count_if(reader.columns_, same) > 1)
      return error(Errc::invalid, "the header names the column {} twice", in_quotes(name));
    if (bound.field == &table.id_field()) id_column = reader.columns_.size() - 1;
  }
  if (!id_column) {
    return error(Errc::invalid, "the header has no column {}: name the one that holds the ids with {}",
                 in_quotes(table.id_field().name), read.spelt("rename"));
  }
  reader.id_column_ = *id_column;
  return reader;
}

ChangeOptions RecordReader::change_options() const {
  ChangeOptions options{.source = options_.source, .only_differences = true};
  if (!options_.read.replace) return options;
  for (const Column& column : columns_) {
    if (column.field != nullptr) options.unset_unless_given.push_back(column.field->id);
  }
  for (const Field& field : table_.schema().columns) {
    if (layout_.syntax == Syntax::json && options_.read.wants(field.name))
      options.unset_unless_given.push_back(field.id);
  }
  return options;
}

Status RecordReader::read_cells(std::span<const std::string_view> cells, RecordChange& change) const {
  const ReadOptions& read = options_.read;
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  if (cells.size() < columns_.size() || !std::ranges::all_of(cells.subspan(columns_.size()), is_empty)) {
    return error(Errc::invalid, "the header has {} cells, and the row {}", columns_.size(), cells.size());
  }
  change.id = text_of_cell(cells[id_column_]);
  if (looks_like_trailer(change.id)) {
    if (!change.id.starts_with('\'')) {
      return error(Errc::invalid, "{} begins a remark or a row of totals: if it is an id, put an apostrophe before it",
                   in_quotes(change.id));
    }
    change.id.erase(0, 1);
  }
  change.edits.reserve(cells.size() - std::ranges::count_if(cells, is_empty));
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const bool empty =
        cells[i].empty() || (!read.missing_texts.empty() && std::ranges::count(read.missing_texts, cells[i]) > 0);
    if (i == id_column_ || (empty && (column.own.empty() || !read.replace))) continue;
    if (!column.own.empty()) {
      TRY(read_own_member(column.own, empty ? "" : cells[i], read, change));
    } else if (column.field != nullptr) {
      TRY_ASSIGN(std::string value, value_from_text(*column.field, text_of_cell(cells[i]), read));
      change.edits.push_back({column.field->id, FieldEdit::Verb::assign, std::move(value)});
    } else if (layout_.columns[i].name.empty()) {
      return error(Errc::invalid, "cell {} has a value, and its column no name", i + 1);
    }
  }
  return ok;
}

std::vector<RecordBatch> RecordReader::read(std::string_view block, IngestReport& faults,
                                            const std::function<void(std::string_view)>& rejected_id) {
  std::vector<RecordBatch> batches;
  const bool all_utf8 = is_utf8(block);
  const auto take = [&](std::uint64_t line, std::string_view row, const std::function<Status(RecordChange&)>& parse) {
    RecordChange change;
    Status parsed = all_utf8 ? ok : check_utf8(row, options_.read);
    if (parsed) parsed = parse(change);
    if (table_.id_field().type == FieldType::integer) {
      if (const auto number = value_from_text(table_.id_field(), change.id, options_.read))
        change.id = id_text(*number);
    }
    if (const auto id = table_.id_value(change.id); !id) {
      if (parsed) parsed = id.error();
      change.id.clear();
    }
    if (!parsed) {
      faults.reject(line, [&] { return parsed.error().message; });
      if (rejected_id) rejected_id(change.id);
      return;
    }
    // A row's own time says nothing of how old its file is, so no snapshot is to make it moot.
    if (!change.created) change.created = change.time;
    if (!change.time) change.time = options_.time;
    if (batches.empty() || batches.back().changes.size() == limits::record_changes) batches.emplace_back();
    batches.back().changes.push_back(std::move(change));
    batches.back().lines.push_back(line);
  };

  if (layout_.syntax == Syntax::json) {
    JsonParser parser;
    for (; !block.empty(); ++next_line_) {
      const std::string_view row = block.substr(0, block.find('\n'));
      block.remove_prefix(std::min(block.size(), row.size() + 1));
      if (row.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      take(next_line_, row, [&](RecordChange& change) -> Status {
        const auto json = parser.parse(row);
        if (!json) return error(Errc::invalid, "the row is not JSON: {}", json.error().message);
        return read_change(table_, **json, options_.read, change);
      });
    }
    return batches;
  }
  CellReader rows(block, layout_.separator);
  for (std::vector<std::string_view> cells; rows.begin_row();) {
    const std::uint64_t line = next_line_ + rows.lines();
    const char* const begin = rows.next();
    rows.take_all(cells);
    if (std::ranges::count(cells, "") == std::ssize(cells)) continue;
    take(line, {begin, rows.next()}, [&](RecordChange& change) -> Status {
      if (rows.misquoted())
        return error(Errc::invalid, "a quote is not closed within {} bytes, or text follows it",
                     limits::quoted_cell_bytes);
      return read_cells(cells, change);
    });
  }
  next_line_ += rows.lines();
  return batches;
}

}  // namespace dendro
