// Undoing changes to records.
#include <random>

#include "coordinator/coordinator.h"
#include "coordinator/tables/record_step.h"
#include "coordinator/tables/record_stream.h"
#include "coordinator/tables/revision.h"
#include "coordinator/tables/tables.h"
#include "storage/record/record_value.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

struct KeptSteps final : StepLog {
  bool dry_run() const override { return dry; }
  bool keeps_steps() const override { return !dry; }
  Task<Status> keep(const BucketId& /*bucket*/, std::string step, Effect effect) override {
    steps.push_back(std::move(step));
    counted += effect;
    if (before_write) co_return co_await before_write();
    co_return ok;
  }

  bool dry = false;
  std::function<Task<Status>()> before_write;  // Runs when the records have been read.
  std::vector<std::string> steps;
  Effect counted;
};

// Times are in days and nanoseconds.
std::string cells_text(const Record& record, bool in_full = false) {
  const auto legible = [](std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes)
      text += byte > '/' && byte < '{' ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:x}", byte);
    return text;
  };
  std::string text;
  for (const Cell& cell : record.cells()) {
    if (cell.field == forgotten_field || (cell.field == deleted_field && !in_full)) continue;
    text += fmt::format(" {}{}{}{}@{}+{}", cell.field, legible(cell.slot), cell.is_repeat() ? "~" : "=",
                        legible(cell.value), cell.time / nanos_per_day, cell.time % nanos_per_day);
    if (in_full) text += fmt::format("g{}", cell.provenance.generation);
  }
  return text;
}

struct UndoneTable : Scenario {
  using Verb = FieldEdit::Verb;
  static constexpr FieldId town = first_field + 1;
  static constexpr FieldId sim = first_field + 2;
  static constexpr FieldId tags = first_field + 3;
  static constexpr FieldId visits = first_field + 4;
  static constexpr FieldId notes = first_field + 5;

  explicit UndoneTable(std::uint32_t versions = 0, std::int64_t deletes_kept = nanos_per_day) {
    must(tables().define("t", {.columns = columns(), .history_versions = versions, .deletes_kept = deletes_kept},
                         false));
  }

  static std::vector<Field> columns() {
    return {{.name = "id"},
            {.name = "town", .index = IndexState::ready},
            {.name = "sim", .alias = true, .group = "secret"},
            {.name = "tags", .type = FieldType::set},
            {.name = "visits", .type = FieldType::counter},
            {.name = "notes", .type = FieldType::list}};
  }

  Tables tables() { return Tables(machines.front().process->node().coordinator(0)); }
  CatalogPtr table() { return *tables().open("t"); }

  static FieldEdit text(FieldId field, std::string_view value) { return {field, Verb::assign, text_value(value)}; }
  static FieldEdit element(FieldId field, Verb verb, std::string_view value) {
    return {field, verb, collection_value({text_value(value)})};
  }
  static RecordChange row(std::string id, std::vector<FieldEdit> edits) {
    return {.id = std::move(id), .edits = std::move(edits)};
  }
  static RecordChange deletion(std::string id) { return {.id = std::move(id), .action = RecordChange::Action::remove}; }

  KeptSteps import(std::int64_t day, std::vector<RecordChange> rows, bool dry = false) {
    KeptSteps log;
    log.dry = dry;
    for (RecordChange& change : rows) change.time = day * nanos_per_day;
    must(tables().write(table(), std::move(rows), {.only_differences = true, .log = &log}));
    return log;
  }
  void write_now(RecordChange change) {
    REQUIRE(must(tables().write(table(), {std::move(change)}, {}))[0].reason == "");
  }

  Task<Status> write_meanwhile(std::vector<RecordChange> changes, bool imports) {
    const ChangeOptions options{.only_differences = imports};
    Tables through = tables();
    CO_TRY(co_await through.write(table(), std::move(changes), options));
    co_return ok;
  }
  Task<Status> cut_off_first() {
    for (const std::size_t other : {1, 2}) cut.insert({&machines[0], &machines[other]});
    co_return ok;
  }

  // Its `counted` is what Tables::undo() returned.
  KeptSteps undo(const KeptSteps& done, ChangeOptions options = {}, bool dry = false) {
    KeptSteps log;
    log.dry = dry;
    options.log = &log;
    Effect effect;
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile a reverse view.
    for (auto step = done.steps.rbegin(); step != done.steps.rend(); ++step)
      effect += must(tables().undo(table(), *step, options));
    log.counted = effect;
    return log;
  }

  std::vector<FoundRecord> find(RecordQuery query) { return must(tables().find(table(), std::move(query))).records; }

  // All records, with the time of each field.
  std::string everything() {
    std::string all;
    for (const FoundRecord& found : find({})) all += "\n" + found.id + cells_text(*Record::parse(found.state));
    return all;
  }
  std::string value(const std::string& id, FieldId field) {
    const std::string state = must(tables().get(table(), {id}, {}, {})).front();
    return std::string(Record::parse(state)->value(field));
  }
  std::string owner_of(std::string_view alias) {
    return must(tables().resolve(table(), sim, text_value(alias))).value_or("");
  }
};

TEST_CASE_FIXTURE(UndoneTable, "an undone import is as if it had never been, also for older files and for itself") {
  import(1, {row("a", {text(town, "Oslo"), text(sim, "1")}), row("b", {text(town, "Rome")}),
             row("d", {text(town, "Bonn")})});
  const std::string before = everything();
  const std::vector wrong_rows{row("a", {text(town, "x"), text(sim, "2")}), deletion("b"), row("c", {text(sim, "1")}),
                               row("d", {text(town, "Bonn")})};
  const Effect effect{.added = 1, .changed = 1, .erased = 1};
  CHECK(import(5, wrong_rows, true).counted == effect);
  CHECK(everything() == before);
  const KeptSteps wrong = import(5, wrong_rows);
  CHECK(wrong.counted == effect);
  const std::string after = everything();
  CHECK(undo(wrong, {}, true).counted == effect);
  CHECK(everything() == after);

  world.run_for(1min);
  const std::int64_t since = machines.front().process->node().coordinator(0).time();
  CHECK(undo(wrong).counted == effect);
  CHECK(everything() == before);
  CHECK(undo(wrong).counted == Effect());
  CHECK((owner_of("1") == "a" && owner_of("2").empty()));
  CHECK(find({.question = {.filters = {{town, Test::any_of, {text_value("Oslo")}}}}}).size() == 1);
  CHECK(find({.question = {.with_deleted = true}, .since = since}).size() >= 3);

  const KeptSteps again = import(5, wrong_rows);
  CHECK(everything() == after);
  CHECK(undo(wrong).counted.count() == 0);
  undo(again);
  const std::vector right_rows{row("a", {text(town, "y")}), row("b", {text(town, "y")}),
                               row("c", {text(town, "y"), text(sim, "2")}), row("d", {text(town, "y")})};
  CHECK(import(3, right_rows).counted == Effect{.added = 1, .changed = 3});
  CHECK(owner_of("2") == "c");
}

TEST_CASE_FIXTURE(UndoneTable, "an undo leaves what has changed since, and what is out of its reach") {
  import(1, {row("a", {text(town, "Oslo"), text(sim, "1")}), row("c", {text(town, "Oslo"), text(sim, "3")})});
  const KeptSteps wrong = import(2, {row("a", {text(town, "x"), text(sim, "2")}), row("b", {text(town, "x")}),
                                     row("c", {text(town, "x"), text(sim, "4")})});
  write_now(row("a", {text(town, "Rome")}));
  write_now(row("b", {text(sim, "9")}));
  ChangeOptions elsewhere;
  elsewhere.write_bounds.alternatives = {{{town, Test::any_of, {text_value("Bonn")}}}};
  CHECK(undo(wrong, elsewhere).counted == Effect{.left = 3});
  CHECK(undo(wrong, {.writable = {false, {"default"}}}).counted == Effect{.changed = 1, .left = 3});
  CHECK(value("c", sim) == text_value("4"));
  CHECK(undo(wrong).counted == Effect{.changed = 2, .left = 2});
  CHECK(value("a", town) + value("a", sim) + value("b", town) + value("c", sim) == "sRomes1sxs3");
}

TEST_CASE_FIXTURE(UndoneTable, "increments and appends are undone once, and those of others stay") {
  const std::vector edits{FieldEdit{visits, Verb::increment, integer_value(5)}, element(notes, Verb::add, "n")};
  write_now(row("a", edits));
  KeptSteps log;
  must(tables().write(table(), {row("a", edits)}, {.log = &log}));
  write_now(row("a", edits));
  for (int repeat = 0; repeat < 2; ++repeat) {
    CHECK(undo(log).counted.left == 0);
    CHECK(integer_of(value("a", visits)) == 10);
    CHECK(terms_of(value("a", notes)).size() == 2);
  }
}

TEST_CASE_FIXTURE(UndoneTable, "a step whose write reached one replica alone is undone before that write spreads") {
  import(1, {row("a", {text(town, "Oslo")})});
  const std::string before = everything();
  KeptSteps log;
  log.before_write = [&] { return cut_off_first(); };
  CHECK_FALSE(attempt(tables().write(table(), {row("a", {text(town, "x")}), row("b", {})}, {.log = &log})));
  stop(machines[0]);
  heal();
  Tables others(machines[1].process->node().coordinator(0));
  CHECK(must(others.undo(*others.open("t"), log.steps.at(0), {})) == Effect());
  restart(machines[0], 3 * timing.anti_entropy);
  CHECK(everything() == before);
}

TEST_CASE_FIXTURE(UndoneTable, "a record is deleted if a later snapshot has ended while an import was creating it") {
  std::vector snapshot{row("b", {}), row(std::string(snapshots_id), {})};
  snapshot.back().action = RecordChange::Action::update;
  for (RecordChange& change : snapshot) change.time = 2 * nanos_per_day;
  KeptSteps log;
  log.before_write = [&] { return write_meanwhile(snapshot, true); };
  std::vector rows{row("a", {}), row("b", {})};
  for (RecordChange& change : rows) change.time = nanos_per_day;
  must(tables().write(table(), rows, {.only_differences = true, .log = &log}));
  REQUIRE(find({}).size() == 1);
  CHECK(find({}).front().id == "b");
}

TEST_CASE_FIXTURE(UndoneTable, "an import that changes nothing loses no increment, and neither does its undo") {
  RecordChange five = row("a", {{visits, Verb::assign, integer_value(5)}});
  const RecordChange one_more = row("a", {{visits, Verb::increment, integer_value(1)}});
  import(1, {five});
  KeptSteps log;
  log.before_write = [&] { return write_meanwhile({one_more}, false); };
  five.time = 2 * nanos_per_day;
  must(tables().write(table(), {five}, {.only_differences = true, .log = &log}));
  write_now(one_more);
  CHECK(integer_of(value("a", visits)) == 7);
  undo(log);
  CHECK(integer_of(value("a", visits)) == 7);
}

TEST_CASE("a deletion is undone after the table has forgotten it") {
  UndoneTable cluster(0, nanos_per_second);
  cluster.import(1, {UndoneTable::row("a", {UndoneTable::text(UndoneTable::town, "Oslo")})});
  const KeptSteps deleted = cluster.import(2, {UndoneTable::deletion("a")});
  cluster.world.run_for(5s);
  CHECK(cluster.undo(deleted).counted == Effect{.added = 1});
  CHECK(cluster.value("a", UndoneTable::town) == text_value("Oslo"));
}

TEST_CASE("a purge takes a record's history, and its part of a step") {
  UndoneTable cluster(10);
  const auto in = [](const char* id, const char* town) {
    return UndoneTable::row(id, {UndoneTable::text(UndoneTable::town, town)});
  };
  const KeptSteps created = cluster.import(1, {in("a", "Oslo"), in("b", "Rome")});
  CHECK(created.steps.at(0).size() < 70);
  KeptSteps moved = cluster.import(2, {in("a", "Bonn"), in("b", "Pisa")});
  cluster.must(cluster.tables().write(cluster.table(), {UndoneTable::deletion("a")}, {.purges = true}));
  const std::string copy = cluster.must(cluster.tables().get_whole(cluster.table(), "a", {}));
  CHECK(record_of_copy(copy)->cells().size() == 1);
  moved.steps.at(0) =
      *step_without(moved.steps.at(0), [](std::string_view /*id*/, const Record& before, const Record& /*after*/) {
        return before.value(UndoneTable::town) == text_value("Oslo");
      });
  CHECK(moved.steps.at(0).find("Oslo") == std::string::npos);
  CHECK(cluster.undo(moved).counted == Effect{.changed = 1});
}

RecordChange any_undoable_row(std::mt19937_64& random) {
  using Table = UndoneTable;
  const std::string id = std::to_string(random() % 2);
  if (random() % 6 == 0) return Table::deletion(id);
  const std::string word = std::to_string(random() % 2);
  const Table::Verb verb = std::array{Table::Verb::add, Table::Verb::remove, Table::Verb::assign}.at(random() % 3);
  const Table::Verb counting = random() % 3 == 0 ? Table::Verb::assign : Table::Verb::increment;
  std::vector edits{Table::text(Table::town, word), Table::text(Table::sim, id + word),
                    Table::element(Table::tags, verb, word), Table::element(Table::notes, verb, word),
                    FieldEdit{Table::visits, counting, integer_value(2)}};
  std::erase_if(edits, [&](const FieldEdit& /*edit*/) { return random() % 2 == 0; });
  return Table::row(id, edits);
}

// Merges what revise() gives, without a cluster, and so can try many cases.
class RevisedTable {
 public:
  using Steps = std::vector<std::string>;

  explicit RevisedTable(std::uint32_t versions) : table_("t", schema_with(versions)) {}

  Steps import(std::int64_t day, std::vector<RecordChange> rows) {
    Steps steps;
    for (RecordChange& change : rows) {
      change.time = day * nanos_per_day;
      steps.push_back(write(change, true));
    }
    return steps;
  }

  Steps undo(const Steps& done) {
    Steps steps;
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile a reverse view.
    for (auto step = done.rbegin(); step != done.rend(); ++step) {
      const std::vector<RecordStep> records = *decode_step(*step);
      for (const RecordStep& record : records) steps.push_back(write({.id = record.id, .undone = &record}, false));
    }
    return steps;
  }

  std::string everything() const {
    std::string all;
    for (const auto& [id, copy] : copies_) {
      const Record record = *record_of_copy(copy);
      if (record.exists()) all += "\n" + id + cells_text(record.as_of(end_of_time));
    }
    return all;
  }

  std::uint64_t left = 0;
  std::string trace;  // Each record that was written, with all its cells.

 private:
  static Schema schema_with(std::uint32_t versions) {
    Schema schema{.columns = UndoneTable::columns(), .history_versions = versions, .deletes_kept = nanos_per_day};
    for (Field& field : schema.columns) field.id = schema.next_field++;
    return schema;
  }

  std::string write(const RecordChange& change, bool imports) {
    KeptSteps log;
    const ChangeOptions options{.only_differences = imports, .log = &log};
    const Circumstances circumstances{.now = 99 * nanos_per_day, .random = ++writes_, .level = newest_level};
    std::string& copy = copies_[change.id];
    const Revision revision = revise(table_, change, options, circumstances, copy, false);
    Record record = *record_of_copy(copy);
    record.merge(*record_of_copy(revision.copy));
    trace += fmt::format("\n{} {}:{}", imports ? "import" : "undo", change.id, cells_text(record, true));
    REQUIRE(revision.outcome.reason == "");
    left += revision.outcome.effect.left;
    copy = copy_of(record);
    return revision.step;
  }

  Catalog table_;
  std::map<std::string, std::string> copies_;
  std::uint64_t writes_ = 0;
};

TEST_CASE("random imports are undone in reverse, and so are those undos, to any depth") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    INFO("seed ", seed);
    std::mt19937_64 random(seed);
    RevisedTable table(std::array{0, 1, 2, 100}.at(seed % 4));
    std::vector<std::pair<RevisedTable::Steps, std::string>> done;  // With how the table stood before.
    for (std::uint64_t file = 0; file < 2 + seed / 4 % 6; ++file) {
      const std::string before = table.everything();
      const std::vector rows{any_undoable_row(random), any_undoable_row(random)};
      done.emplace_back(table.import(static_cast<std::int64_t>(1 + file + random() % 4), rows), before);
    }
    bool is_right = true;
    for (int depth = 0; depth < 3 && is_right; ++depth) {
      std::ranges::reverse(done);
      for (auto& [steps, before] : done) {
        const std::string after = table.everything();
        steps = table.undo(steps);
        is_right = table.everything() == before && table.left == 0;
        const std::string& expected = before;
        CHECK_MESSAGE(is_right, table.trace, "\nleft ", table.left, ", expected", expected);
        if (!is_right) break;
        before = after;
      }
    }
  }
}

TEST_CASE("an undo puts back a value that has dropped out of the history since") {
  RevisedTable table(2);
  table.import(1, {UndoneTable::row("a", {UndoneTable::text(UndoneTable::town, "Oslo")})});
  const auto wrong = table.import(2, {UndoneTable::row("a", {UndoneTable::text(UndoneTable::town, "x")})});
  for (const int day : {3, 4})
    table.import(day, {UndoneTable::row("a", {UndoneTable::text(UndoneTable::sim, std::to_string(day))})});
  table.undo(wrong);
  CHECK(table.everything().find("Oslo") != std::string::npos);
}

}  // namespace
}  // namespace dendro::sim
