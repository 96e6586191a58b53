// The runner of background jobs, and what the jobs leave behind.
#include "coordinator/admin/vitals.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/tables/tables.h"
#include "storage/sensor/series_key.h"
#include "storage/store/layout.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

JobReport report_of(Machine& machine, std::string_view job) {
  const Health health = Vitals(machine.process->node().coordinator(0)).health();
  const auto report = std::ranges::find(health.jobs, job, &JobReport::name);
  REQUIRE(report != health.jobs.end());
  return *report;
}

Task<Result<Company>> keep_a_day(Node& node, std::size_t loop, std::string name) {
  const CompanyChange change{.retention = nanos_per_day};
  co_return co_await Companies(node.coordinator(loop)).set(name, change);
}

void set_row(Machine& machine, const std::string& row, Row value) {
  Batch batch;
  batch.changes.push_back({row, std::move(value)});
  machine.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
  REQUIRE(machine.disk->commit(batch));
}

TEST_CASE("a healthy node has no job that fails, and each has succeeded") {
  Scenario cluster;
  cluster.world.run_for(20s);
  for (Machine& machine : cluster.machines) {
    const Health health = Vitals(machine.process->node().coordinator(0)).health();
    CHECK(health.jobs.size() > 10);
    for (const JobReport& job : health.jobs) {
      INFO(job.name);
      CHECK(job.failures == 0);
      CHECK((job.last_success > 0) == (job.name != "wiping"));  // That one runs only after a purge.
      CHECK_FALSE(job.overdue);
    }
  }
}

TEST_CASE("a company that fails holds up no other's retention, and the job shows it until it is mended") {
  Scenario cluster(1);
  cluster.timing.job_overdue = 30s;
  Machine& machine = cluster.machines[0];
  cluster.must(cluster.via(machine).write("old", points_from(first_day, nanos_per_second, 5000)));
  cluster.restart(machine);
  const auto head_row = [](const char* name) {
    return layout::row_in(layout::heads, header_key(name, {"old", "1"}, day_of(first_day)).bytes());
  };
  const auto readings_on_disk = [&] {
    const Row head = *machine.disk->get(head_row(company));
    return head && !layout::decode_head(*head)->tombstone;
  };
  REQUIRE(readings_on_disk());

  // A company that sorts first gets a day whose head is cut short.
  const std::string sound = **machine.disk->get(head_row(company));
  set_row(machine, head_row("able"), std::make_shared<const std::string>(sound.substr(0, sound.size() - 5)));
  for (const char* name : {"able", company})
    cluster.must(cluster.ask(&machine, [name](Node& node, std::size_t loop) { return keep_a_day(node, loop, name); }));

  cluster.world.run_for(20s);
  CHECK_FALSE(readings_on_disk());
  const JobReport failing = report_of(machine, "retention");
  CHECK(failing.failures > 0);
  CHECK_FALSE(failing.overdue);
  cluster.world.run_for(30s);
  CHECK(report_of(machine, "retention").overdue);
  CHECK(report_of(machine, "retention").last_success == failing.last_success);

  set_row(machine, head_row("able"), nullptr);
  cluster.world.run_for(10s);
  CHECK_FALSE(report_of(machine, "retention").overdue);
  CHECK(report_of(machine, "retention").last_success > failing.last_success);
}

Task<Result<CatalogPtr>> define(Tables tables, std::string name) {
  Schema schema;
  schema.columns.push_back({.name = "id", .type = FieldType::string});
  CO_TRY(co_await tables.define(name, schema, false));
  co_return tables.open(name);
}

Task<Result<std::vector<ChangeOutcome>>> create_record(Tables tables, CatalogPtr table) {
  std::vector<RecordChange> changes(1);
  changes.front().id = "late";
  ChangeOptions options;
  co_return co_await tables.write(std::move(table), std::move(changes), std::move(options));
}

Task<Status> drop(Tables tables, std::string name) { co_return co_await tables.drop(name); }

TEST_CASE("a record that is written behind the drop of its table is erased, and those of other tables stay") {
  Scenario cluster;
  const auto on_tables = [&](auto request) {
    return cluster.must(cluster.ask(&cluster.machines[1], [request](Node& node, std::size_t loop) {
      return request(Tables(node.coordinator(loop)));
    }));
  };
  const auto records_of = [&](const CatalogPtr& table) {
    return cluster.must(cluster.via(cluster.machines[0]).list({table->bucket()})).size();
  };
  const CatalogPtr gone = on_tables([](Tables tables) { return define(tables, "sites"); });
  on_tables([](Tables tables) { return drop(tables, "sites"); });
  const CatalogPtr kept = on_tables([](Tables tables) { return define(tables, "sites"); });
  cluster.lose_all(MessageType::buckets);
  for (const CatalogPtr& table : {gone, kept})
    on_tables([table](Tables tables) { return create_record(tables, table); });
  CHECK(records_of(gone) == 1);

  cluster.intercept = nullptr;
  cluster.world.run_for(15s);
  CHECK(records_of(gone) == 0);
  CHECK(records_of(kept) == 1);
}

}  // namespace
}  // namespace dendro::sim
