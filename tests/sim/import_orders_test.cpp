// Imports come to the same in every order. These tests merge what revise() gives, without a cluster.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "base/limits_tables.h"
#include "coordinator/tables/revision.h"

namespace dendro::sim {
namespace {

constexpr std::int64_t one_night = 86'400'000'000'000;
constexpr std::array<FieldId, 2> imported_fields{first_field + 1, first_field + 2};

struct NightlyFile {
  enum class Mode : std::uint8_t { delta, replace, snapshot };
  std::int64_t time = 0;
  Mode mode{};
  std::vector<RecordChange> rows;
};

class ImportedTable {
 public:
  using Copies = std::map<std::string, std::string>;  // By id.

  explicit ImportedTable(std::uint32_t versions, Level level = newest_level)
      : table_("t", {.columns = {{.id = first_field, .name = "id"},
                                 {.id = imported_fields[0], .name = "x"},
                                 {.id = imported_fields[1], .name = "y", .fallback = text_value("0")}},
                     .next_field = first_field + 3,
                     .history_versions = versions,
                     .deletes_kept = one_night}),
        level_(level) {}

  // As the command does it, but reading `seen`, which in a race lacks the other's writes.
  std::vector<ChangeOutcome> import(const NightlyFile& file, const Copies& seen) {
    ChangeOptions options{.only_differences = true};
    if (file.mode != NightlyFile::Mode::delta) options.unset_unless_given = {imported_fields[0], imported_fields[1]};
    std::vector<RecordChange> changes = file.rows;
    if (file.mode == NightlyFile::Mode::snapshot) add_deletions(seen, file.time, changes);
    Circumstances circumstances{.now = 1000 * one_night, .level = level_};
    circumstances.snapshots = record_in(seen, std::string(snapshots_id)).versions();
    std::vector<ChangeOutcome> outcomes;
    for (RecordChange& change : changes) {
      change.time = file.time;
      const std::string held = seen.contains(change.id) ? seen.at(change.id) : std::string();
      Revision revision = revise(table_, change, options, circumstances, held, false);
      REQUIRE(revision.outcome.reason == "");
      outcomes.push_back(std::move(revision.outcome));
      if (revision.copy.empty()) continue;
      Record record = record_in(copies, change.id);
      record.merge(*record_of_copy(revision.copy));
      copies[change.id] = copy_of(record);
    }
    return outcomes;
  }
  std::vector<ChangeOutcome> import(const NightlyFile& file) { return import(file, Copies(copies)); }

  std::string shown(std::int64_t time = end_of_time) const {
    std::string text;
    for (const auto& [id, copy] : copies) {
      const Record record = record_in(copies, id);
      const Record state = record.as_of(time);
      if (!state.exists()) continue;
      text += fmt::format("{}: {} {}; ", id, text_of(state.value(imported_fields[0])).value_or("-"),
                          text_of(state.value(imported_fields[1])).value_or("0"));
    }
    return text;
  }

  static Record record_in(const Copies& all, const std::string& id) {
    return all.contains(id) ? std::move(*record_of_copy(all.at(id))) : Record();
  }

  Copies copies;

 private:
  void add_deletions(const Copies& seen, std::int64_t time, std::vector<RecordChange>& changes) const {
    changes.push_back({.id = std::string(snapshots_id), .action = RecordChange::Action::update});
    for (const auto& [id, copy] : seen) {
      const Record record = record_in(seen, id);
      const bool listed = record.exists() || (table_.schema().has_history() && record.updated() > time);
      if (listed && std::ranges::count(changes, id, &RecordChange::id) == 0)
        changes.push_back({.id = id, .action = RecordChange::Action::remove});
    }
  }

  Catalog table_;
  Level level_;
};

std::vector<NightlyFile> random_files(std::uint64_t seed, bool with_snapshots) {
  std::mt19937_64 random(seed);
  std::vector<NightlyFile> files(4);
  std::int64_t time = 0;
  for (NightlyFile& file : files) {
    file = {time += one_night, static_cast<NightlyFile::Mode>(random() % (with_snapshots ? 3 : 2))};
    for (const char* const id : {"a", "b"}) {
      if (random() % 4 == 0) continue;
      RecordChange& row = file.rows.emplace_back(RecordChange{.id = id});
      if (random() % 6 == 0) row.action = RecordChange::Action::remove;
      for (const FieldId field : imported_fields) {
        if (row.action != RecordChange::Action::remove && random() % 4 != 0)
          row.edits.push_back({field, FieldEdit::Verb::assign, text_value(std::to_string(random() % 2))});
      }
    }
  }
  return files;
}

bool next_order(std::vector<NightlyFile>& files) {
  return std::ranges::next_permutation(files, {}, &NightlyFile::time).found;
}

std::string order_text(const std::vector<NightlyFile>& files) {
  std::string text;
  for (const NightlyFile& file : files) text += std::to_string(file.time / one_night);
  return text;
}

TEST_CASE("files give the same records, and the same history, in every order") {
  for (std::uint64_t seed = 0; seed < 240; ++seed) {
    const std::uint32_t versions = seed % 2 == 0 ? 0 : 100;
    const bool with_snapshots = seed % 4 >= 2;
    std::vector<NightlyFile> files = random_files(seed, with_snapshots);
    ImportedTable in_order(versions, first_level);
    for (const NightlyFile& file : files) in_order.import(file);
    do {
      INFO("seed ", seed, ", order ", order_text(files));
      ImportedTable table(versions);
      for (const NightlyFile& file : files) table.import(file);
      REQUIRE(table.shown() == in_order.shown());
      if (versions == 0) continue;
      for (const NightlyFile& file : files) REQUIRE(table.shown(file.time) == in_order.shown(file.time));
    } while (next_order(files));
  }
}

TEST_CASE("imports that race give the same records as in the order of their times") {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    std::vector<NightlyFile> files = random_files(seed, false);
    const std::uint32_t versions = seed % 2 == 0 ? 0 : 100;
    ImportedTable in_order(versions, first_level);
    for (const NightlyFile& file : files) in_order.import(file);
    do {
      INFO("seed ", seed, ", order ", order_text(files));
      ImportedTable table(versions);
      ImportedTable::Copies seen;
      for (std::size_t i = 0; i < files.size(); ++i) {
        if (i <= seed / 2 % 3) seen = table.copies;
        table.import(files[i], seen);
      }
      REQUIRE(table.shown() == in_order.shown());
    } while (next_order(files));
  }
}

TEST_CASE("a file that is imported each night makes no version, and its records stop growing") {
  for (const std::uint32_t versions : {0, 5}) {
    ImportedTable table(versions);
    const RecordChange row{.id = "a", .edits = {{imported_fields[0], FieldEdit::Verb::assign, text_value("same")}}};
    NightlyFile file{one_night, NightlyFile::Mode::snapshot, {row}};
    table.import(file);
    std::size_t bytes = 0;
    for (std::size_t night = 0; night < 10 * limits::repeats_remembered; ++night) {
      file.time += one_night;
      REQUIRE(table.import(file).front().verdict == ChangeOutcome::Verdict::unchanged);
      if (night == 2 * limits::repeats_remembered) bytes = table.copies.at("a").size();
    }
    const std::string copy = table.copies.at("a");
    CHECK(copy.size() <= bytes + 2);
    const Record record = *record_of_copy(copy);
    CHECK(record.versions() == std::vector{one_night});
    CHECK(record.as_of(end_of_time).updated() == one_night);
    CHECK(record.as_of(end_of_time).time_of(imported_fields[0]) == one_night);
    table.import(file);
    CHECK(table.copies.at("a") == copy);
  }
}

TEST_CASE("at the first level, a record gets nothing that an older release could not read") {
  ImportedTable table(5, first_level);
  for (const NightlyFile& file : random_files(1, true)) table.import(file);
  CHECK_FALSE(table.copies.contains(std::string(snapshots_id)));
  for (const auto& [id, copy] : table.copies) {
    const Record record = *record_of_copy(copy);
    for (const Cell& cell : record.cells()) CHECK(cell.provenance == Provenance());
  }
}

}  // namespace
}  // namespace dendro::sim
