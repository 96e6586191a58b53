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

// One record of a table with a set and a counter, through the first node.
struct OneRecord : Scenario {
  OneRecord() {
    const Schema schema{.columns = {{.name = "id"},
                                    {.name = "set", .type = FieldType::set},
                                    {.name = "counter", .type = FieldType::counter}}};
    must(tables().define("t", schema, false));
  }

  Tables tables() { return Tables(machines.front().process->node().coordinator(0)); }

  void change(FieldId field, FieldEdit::Verb verb, const std::string& value) {
    const RecordChange change{"k", RecordChange::Action::upsert, {{field, verb, value}}};
    const auto outcomes = must(tables().write(*tables().open("t"), {change}, {}));
    REQUIRE_MESSAGE(outcomes.front().verdict != ChangeOutcome::Verdict::rejected, outcomes.front().reason);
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
