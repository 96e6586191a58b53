#include "formats/tables/record_reader.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/limits_tables.h"
#include "base/text.h"
#include "formats/admin/operation_json.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/notation.h"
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
    {"date_order", "dmy|mdy|ymd", "The order in dates such as 01/02/03, if no row settles it"},
    {"decimal_mark", "point|comma", "The mark in numbers such as 1,250, if no row settles it"},
    {"sheet", "NAME", "The sheet of a workbook, by name or number"},
    {"separator", "CHARACTER", "What lies between cells, or tab; found by default"},
    {"encoding", "NAME", "The text's encoding, such as latin1 or utf-16; UTF-8 by default"},
});

// "Serial No" is the field "serial_no", unless the header has that too.
const Field* field_named_like(const Catalog& table, const std::string& name, const std::vector<std::string>& header) {
  if (const Field* const exact = table.find(name)) return exact;
  const std::vector<std::string> words = words_of(name);
  const Field* found = nullptr;
  for (const Field& field : table.schema().columns) {
    if (words_of(field.name) != words || std::ranges::count(header, field.name) > 0) continue;
    if (found != nullptr) return nullptr;
    found = table.find(field.name);
  }
  return found != nullptr || words != words_of(table.id_field().name) ? found : &table.id_field();
}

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
      faults.reject_with(lines[i], outcomes[i].reason);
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

Result<RecordReader> RecordReader::open(const Catalog& table, const Layout& layout, const ImportOptions& options,
                                        std::string_view first_rows) {
  RecordReader reader(table, layout, options);
  if (layout.syntax != Syntax::table || layout.columns.empty()) return reader;
  FoundTable rows{.separator = layout.separator, .rows = first_rows, .has_times = false};
  for (const auto& column : layout.columns) rows.names.push_back(column.name);
  TRY(reader.bind_columns(rows));
  TRY(reader.settle_notation(rows));
  return reader;
}

Status RecordReader::settle_notation(const FoundTable& rows) {
  std::vector<std::size_t> times;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Field* const field = columns_[i].field;
    layout_.columns[i].role = field != nullptr && field->type == FieldType::real ? Role::value : Role::left_out;
    if (field != nullptr ? field->type == FieldType::time : !columns_[i].own.empty()) times.push_back(i);
  }
  if (!times.empty()) settle_date_order(rows, times, layout_);
  if (layout_.has(Role::value)) settle_decimal_mark(rows, layout_);
  // Integers between commas have nothing else to go by.
  if (ReadOptions& read = layout_.options; layout_.separator == ',' && read.decimal_mark == 0) {
    read.decimal_mark = '.';
    read.groups_thousands = true;
  }
  std::ptrdiff_t remarks = 0;
  rows.sample([&](Cells cells) { return std::abs(remarks += cells[id_column_].starts_with("# ") ? 1 : -1) < 100; });
  ids_look_like_remarks_ = remarks > 0;
  return all_that_is_open(ok, layout_);
}

Status RecordReader::bind_columns(const FoundTable& rows) {
  const ReadOptions& read = layout_.options;
  const Catalog& table = table_;
  std::optional<std::size_t> id_column;
  for (const auto& column : layout_.columns) {
    const std::string name = read.renamed(column.name);
    Column& bound = columns_.emplace_back();
    if (name.empty() || !read.wants(column.name)) continue;
    bound = {is_own_member(name) ? nullptr : field_named_like(table, name, rows.names),
             is_own_member(name) ? name : ""};
    if (bound.field == nullptr && columns_.size() == 1 && named_one_of(name, {"", "unnamed0"})) continue;
    if (bound.field == nullptr && bound.own.empty()) {
      return error(Errc::invalid,
                   "the column {} is no field of the table, or none that you may write: define it, or give {} or {}",
                   in_quotes(name), read.spelt("rename"), read.spelt("skip"));
    }
    const auto same = [&](const Column& other) { return other.field == bound.field && other.own == bound.own; };
    if (std::ranges::count_if(columns_, same) > 1)
      return error(Errc::invalid, "the header names the column {} twice", in_quotes(name));
    if (bound.field == &table.id_field()) id_column = columns_.size() - 1;
  }
  if (!id_column) {
    return error(Errc::invalid, "the header has no column {}: name the one that holds the ids with {}",
                 in_quotes(table.id_field().name), read.spelt("rename"));
  }
  id_column_ = *id_column;
  return ok;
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
  const ReadOptions& read = layout_.options;
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  if (cells.size() < columns_.size() || !std::ranges::all_of(cells.subspan(columns_.size()), is_empty)) {
    return error(Errc::invalid, "the header has {} cells, and the row {}", columns_.size(), cells.size());
  }
  change.id = text_of_cell(cells[id_column_]);
  if (looks_like_trailer(change.id) && !(ids_look_like_remarks_ && change.id.starts_with("# "))) {
    if (!change.id.starts_with('\'')) {
      return error(Errc::invalid, "{} begins a remark or a row of totals: if it is an id, put an apostrophe before it",
                   in_quotes(change.id));
    }
    change.id.erase(0, 1);
  }
  change.edits.reserve(cells.size() - std::ranges::count_if(cells, is_empty));
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const bool takes_text =
        column.field == nullptr || column.field->type == FieldType::string || column.field->type == FieldType::json;
    const bool is_marker = !takes_text && !cells[i].empty() && !is_digit(cells[i][0]) && read.marks_missing(cells[i]);
    const bool empty = cells[i].empty() || is_marker ||
                       (!read.missing_texts.empty() && std::ranges::count(read.missing_texts, cells[i]) > 0);
    if (i == id_column_ || (empty && (column.own.empty() || !read.replace))) continue;
    if (!column.own.empty()) {
      TRY(read_own_member(column.own, empty ? "" : cells[i], read, change));
    } else if (column.field != nullptr) {
      TRY_ASSIGN(std::string value, value_from_text(*column.field, text_of_cell(cells[i]), read));
      change.edits.push_back({column.field->id, FieldEdit::Verb::assign, std::move(value)});
    } else if (i == 0 ? named_one_of(layout_.columns[i].name, {"", "unnamed0"}) &&
                            read.wants(layout_.columns[i].name) && !parse_unsigned(cells[i])
                      : layout_.columns[i].name.empty()) {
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
      faults.reject_with(line, parsed.error().message);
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
