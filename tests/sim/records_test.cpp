// Records that are changed for a long time stay small.
#include "base/limits_tables.h"
#include "coordinator/coordinator.h"
#include "coordinator/tables/tables.h"
#include "storage/record/record_value.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

constexpr FieldId set_field = first_field + 1;
constexpr FieldId counter_field = first_field + 2;
constexpr FieldId list_field = first_field + 3;

// One record of a table with a set and a counter, through the first node.
struct OneRecord : Scenario {
  OneRecord() {
    const Schema schema{.columns = {{.name = "id"},
                                    {.name = "set", .type = FieldType::set},
                                    {.name = "counter", .type = FieldType::counter},
                                    {.name = "list", .type = FieldType::list}}};
    must(tables().define("t", schema, false));
  }

  Tables tables() { return Tables(machines.front().process->node().coordinator(0)); }

  ChangeOutcome try_change(FieldId field, FieldEdit::Verb verb, const std::string& value,
                           std::optional<std::int64_t> time = {}) {
    const RecordChange change{"k", RecordChange::Action::upsert, {{field, verb, value}}, time};
    return must(tables().write(*tables().open("t"), {change}, {})).front();
  }

  void change(FieldId field, FieldEdit::Verb verb, const std::string& value) {
    const ChangeOutcome outcome = try_change(field, verb, value);
    REQUIRE_MESSAGE(outcome.verdict != ChangeOutcome::Verdict::rejected, outcome.reason);
  }

  // Adds a hundred new elements to the set, and removes them.
  void churn() {
    std::vector<std::string> elements(100);
    for (std::string& element : elements) element = text_value(std::to_string(++churned));
    std::ranges::sort(elements);
    for (const auto verb : {FieldEdit::Verb::add, FieldEdit::Verb::remove})
      change(set_field, verb, collection_value({elements.begin(), elements.end()}));
  }

  // It lasts until the next call.
  Record held() {
    copy = must(tables().get_whole(*tables().open("t"), "k", {.r = Quorum::all}));
    return *record_of_copy(copy);
  }

  std::size_t churned = 0;
  std::string copy;
};

TEST_CASE_FIXTURE(OneRecord, "a set that churns forgets its old removals, and in time that it did so") {
  const std::string kept = collection_value({text_value("kept")});
  change(set_field, FieldEdit::Verb::add, kept);
  world.run_for(3 * timing.anti_entropy);
  for (int round = 0; round < 40; ++round) churn();
  CHECK(held().cells_of(set_field).size() <= 2 * limits::removals_remembered);
  CHECK(held().cells_of(forgotten_field).size() > 3);

  for (Machine& machine : machines) machine.skew += 11min;
  world.run_for(2s);
  for (int round = 0; round < 6; ++round) churn();
  CHECK(held().cells_of(forgotten_field).size() <= 2);
  CHECK(held().as_of(end_of_time).value(set_field) == kept);
}

TEST_CASE_FIXTURE(OneRecord, "a late add never undoes a forgotten removal, and one of another element counts") {
  const std::string gone = collection_value({text_value("gone")});
  const std::string late = collection_value({text_value("late")});
  world.run_for(3 * timing.anti_entropy);
  for (const FieldId field : {set_field, list_field}) change(field, FieldEdit::Verb::remove, gone);
  for (int round = 0; round < 12; ++round) churn();
  for (Machine& machine : machines) machine.skew += 11min;
  world.run_for(2s);
  for (int round = 0; round < 6; ++round) churn();
  REQUIRE(held().cells_of(list_field).empty());

  CHECK(try_change(list_field, FieldEdit::Verb::assign, gone, 1).code == Errc::conflict);
  for (const FieldId field : {set_field, list_field}) {
    CHECK(try_change(field, FieldEdit::Verb::add, gone, 1).code == Errc::conflict);
    CHECK(try_change(field, FieldEdit::Verb::add, late, 1).verdict == ChangeOutcome::Verdict::updated);
    CHECK(held().as_of(end_of_time).value(field) == late);
    change(field, FieldEdit::Verb::add, gone);
    CHECK(terms_of(held().as_of(end_of_time).value(field)).size() == 2);
  }
}

TEST_CASE_FIXTURE(OneRecord, "no removal is forgotten while a replica that missed it is away") {
  const std::string gone = collection_value({text_value("gone")});
  change(set_field, FieldEdit::Verb::add, gone);
  world.run_for(3 * timing.anti_entropy);
  stop(machines.back());
  change(set_field, FieldEdit::Verb::remove, gone);
  for (int round = 0; round < 15; ++round) churn();
  restart(machines.back(), 3 * timing.anti_entropy);
  CHECK(held().cells_of(forgotten_field).empty());
  churn();
  CHECK(held().cells_of(forgotten_field).size() == 1);
  CHECK(terms_of(held().as_of(end_of_time).value(set_field)).empty());
}

TEST_CASE_FIXTURE(OneRecord, "a counter's tallies do not grow with restarts") {
  constexpr std::int64_t runs = 3 * limits::runs_named;
  for (std::int64_t run = 0; run < runs; ++run) {
    change(counter_field, FieldEdit::Verb::increment, integer_value(1));
    for (Machine& machine : machines) restart(machine, 1s);
  }
  CHECK(integer_of(held().as_of(end_of_time).value(counter_field)) == runs);
  CHECK(held().cells_of(counter_field).size() <= limits::runs_named + machines.size());
}

}  // namespace
}  // namespace dendro::sim
