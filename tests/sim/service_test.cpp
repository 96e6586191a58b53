// The rules of service/, for a caller who never passes an HTTP route.
#include "base/limits_objects.h"
#include "coordinator/coordinator.h"
#include "formats/datatype_json.h"
#include "formats/tables/change_json.h"
#include "formats/tables/schema_json.h"
#include "formats/text/json.h"
#include "service/admin/access.h"
#include "service/admin/backups.h"
#include "service/admin/cluster.h"
#include "service/admin/usage.h"
#include "service/objects/batch.h"
#include "service/objects/buckets.h"
#include "service/objects/datatypes.h"
#include "service/objects/listings.h"
#include "service/objects/object_calls.h"
#include "service/operations/audit.h"
#include "service/operations/drops.h"
#include "service/operations/operations.h"
#include "service/operations/undo.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"
#include "service/sensors/ingest.h"
#include "service/sensors/live.h"
#include "service/sensors/marks.h"
#include "service/sensors/readings.h"
#include "service/sensors/rename.h"
#include "service/tables/imports.h"
#include "service/tables/queries.h"
#include "service/tables/records.h"
#include "service/tables/tables.h"
#include "storage/record/field_value.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

using namespace service;

// A client with nothing but its upload.
class Uploader final : public Requester {
 public:
  explicit Uploader(std::string upload) : upload_(std::move(upload)) {}
  Task<Result<bool>> read(std::string& out) override {
    out += upload_;
    co_return !std::exchange(upload_, {}).empty();
  }
  std::optional<std::uint64_t> announced_bytes() const override { return std::nullopt; }
  bool client_closed() const override { return false; }
  std::string client() const override { return "test"; }
  Duration stalled_for() const override { return {}; }
  void drop(std::string_view /*reason*/) override {}

 private:
  std::string upload_;
};

const std::string secret = "the secret of the cluster";
const std::vector<std::string> secrets{secret};
const CallOptions usual;
const Quorums majorities;

Grant grant(Right right, Realm realm, std::string name, std::vector<std::string> groups = {}) {
  return {realm, realm == Realm::bucket ? "*" : "", std::move(name), static_cast<std::uint8_t>(right),
          std::move(groups)};
}

Key key_of(std::string_view type, std::string_view bucket = "b") { return *Key::make(type, bucket, "k"); }

ObjectPut text(std::string value, bool returns_object = false) {
  ObjectPut put{.returns_object = returns_object};
  put.content.value() = std::move(value);
  put.content.set_content_type("text/plain");
  return put;
}

// Three nodes with access control, and the service of the first.
class Front {
 public:
  // One request, which lasts as long as this does.
  struct Request {
    Request(Front& front, const std::string& token, std::string upload = {})
        : client(std::move(upload)), session(front.service_, token, client) {}
    operator Session&() { return session; }

    Uploader client;
    Session session;
  };

  Front() = default;
  ~Front() { cluster.world.run_for(10s); }  // What has timed out must end before its counts go.

  Request as(const std::string& token, std::string upload = {}) { return {*this, token, std::move(upload)}; }
  std::size_t buffered_bytes() const { return commons_.buffered_bytes; }

  template <class T>
  T must(Task<Result<T>> call) {
    return cluster.must(std::move(call));
  }
  // The error's code, or none.
  template <class T>
  std::optional<Errc> refusal(Task<Result<T>> call) {
    const Result<T> result = cluster.attempt(std::move(call));
    return result ? std::nullopt : std::optional(result.error().code);
  }

  std::string token(std::vector<Grant> grants, std::uint32_t rate = 0) {
    return must(create_token(as(secret), {.grants = std::move(grants), .rate = rate})).text;
  }

  void set(const BucketId& bucket, std::string_view properties) {
    REQUIRE(must(set_properties(as(secret), bucket, *parse_json(properties))).empty());
  }

  CatalogPtr define(const std::string& name, std::string_view definition) {
    JsonParser parser;
    must(define_table(as(secret), name, *parse_schema(**parser.parse(definition)), false));
    return open_table(as(secret), name)->table;
  }

  void write(const CatalogPtr& table, std::string_view record) {
    JsonParser parser;
    RecordWrite write;
    REQUIRE(read_change(*table, **parser.parse(record), {}, write.change));
    must(write_record(as(secret), table, std::move(write), majorities));
  }

  Scenario cluster;

 private:
  Process& process_ = *cluster.machines[0].process;
  Coordinator& coordinator_ = process_.node().coordinator(0);
  ServiceCommons commons_{process_, secrets, 0};
  Service service_{commons_, coordinator_, coordinator_.loop, process_.requests};
};

// Sites, whose `cost` is for some tokens only, and which refer to their owners.
struct Sites : Front {
  Sites() {
    write(owners, R"({"id": "o", "name": "hidden"})");
    write(sites, R"({"id": "a", "town": "Oslo", "cost": 5, "owner": "o"})");
  }

  const CatalogPtr owners = define("owners", R"({"fields": {"name": {"type": "string"}}})");
  const CatalogPtr sites = define("sites", R"({"history": {"versions": 5}, "fields": {"town": {"type": "string"},
      "cost": {"type": "integer", "group": "money"}, "owner": {"type": "string", "references": "owners"}}})");
  const Field* const town = sites->find("town");
  const Field* const cost = sites->find("cost");
  const std::string clerk = token({grant(Right::read, Realm::table, "sites", {"default"}),
                                   grant(Right::write, Realm::table, "sites", {"default"})});
};

TEST_CASE_FIXTURE(Sites, "every call refuses a caller without a token, and one whose rights are on other things") {
  set({"counts", ""}, R"({"datatype": "counter"})");
  const BucketId bucket{"default", "b"};
  const Json changes = Json::object();
  const Projection shown{{town}};
  const RecordRead read{shown};
  const std::string other =
      token({grant(Right::admin, Realm::bucket, "other"), grant(Right::admin, Realm::company, "other"),
             grant(Right::admin, Realm::table, "other")});
  for (const std::string& caller : {std::string(), std::string("dendro_000000000000_made_up"), other}) {
    BatchLists lists;
    lists[static_cast<std::size_t>(BatchVerb::get)].emplace().push_back({key_of("default")});
    const std::vector<std::optional<Errc>> refusals{
        refusal(get_object(as(caller), key_of("default"), usual)),
        refusal(put_object(as(caller), key_of("default"), text("v"), usual)),
        refusal(delete_object(as(caller), key_of("default"), {}, usual)),
        refusal(run_batch(as(caller), bucket, lists, majorities)),
        refusal(get_datatype(as(caller), key_of("counts"), DataType::counter, {}, usual)),
        refusal(update_datatype(as(caller), key_of("counts"), DataType::counter, {}, usual)),
        refusal(list_keys(as(caller), {bucket})),
        refusal(set_properties(as(caller), bucket, changes)),
        refusal(set_properties(as(caller), {"counts", ""}, changes)),
        refusal(reset_properties(as(caller), bucket)),
        refusal(drop_owner(as(caller), bucket, {})),
        refusal(query_readings(as(caller), {.company = company})),
        refusal(list_series(as(caller), {.company = company})),
        refusal(list_tags(as(caller), {.company = company})),
        refusal(latest_readings(as(caller), {.company = company})),
        refusal(read_sensor_key(as(caller), company, "key", majorities)),
        refusal(erase_readings(as(caller), {.company = company}, {})),
        refusal(list_marks(as(caller), {.company = company})),
        refusal(add_mark(as(caller), company, {}, false)),
        refusal(remove_mark(as(caller), company, "any")),
        refusal(rename_series(as(caller), company, {}, {})),
        refusal(read_audit(as(caller), {.owner = bucket}, 1)),
        refusal(purge_operation(as(caller), {}, false)),
        refusal(set_undo_for(as(caller), 1)),
        refusal(write_lines(as(caller, "m v=1 1"), company, {}, majorities)),
        refusal(ingest_file(as(caller, "1700000000,1"), company, {}, majorities)),
        refusal(ingest_packed(as(caller), company, OnConflict::refuse, false, majorities)),
        refusal(set_company(as(caller), company, {})),
        refusal(drop_owner(as(caller), company_owner(company), {})),
        refusal(define_table(as(caller), "sites", {}, true)),
        refusal(drop_owner(as(caller), table_owner("sites"), {})),
        refusal(find_record_id(as(caller), sites, "a", {})),
        refusal(get_record(as(caller), sites, "a", read, majorities)),
        refusal(get_history(as(caller), sites, "a", shown, end_of_time, majorities)),
        refusal(write_record(as(caller), sites, {{.id = "a"}}, majorities)),
        refusal(delete_record(as(caller), sites, {{.id = "a"}}, majorities)),
        refusal(query_records(as(caller), sites, {})),
        refusal(change_matching(as(caller), sites, {}, majorities)),
        refusal(export_records(as(caller), sites, shown, {}, {}, majorities)),
        refusal(import_file(as(caller, "id\nb\n"), sites, {}, majorities)),
        refusal(import_packed(as(caller), sites, majorities)),
        refusal(ring_status(as(caller))),
        refusal(locate_key(as(caller), key_of("default"))),
        refusal(node_figures(as(caller))),
        refusal(rebalance(as(caller), {}, false)),
        refusal(stage_departure(as(caller), Departure::leave, cluster.machines[1].address, "")),
        refusal(create_token(as(caller), {})),
        refusal(revoke_token(as(caller), "any")),
        refusal(set_role(as(caller), "any", {})),
        refusal(delete_role(as(caller), "any")),
        refusal(report_usage(as(caller), bucket)),
        refusal(change_quota(as(caller), bucket, {})),
        refusal(BackupFile::open(as(caller), {})),
        refusal(restore_backup(as(caller)))};
    for (std::size_t call = 0; call < refusals.size(); ++call) {
      INFO("call ", call, " of \"", caller, "\"");
      CHECK(refusals[call] == Errc::forbidden);
    }
    CHECK_FALSE(tokens_and_roles(as(caller)));
    CHECK_FALSE(partition_map(as(caller)));
    CHECK_FALSE(node_activity(as(caller)));
    CHECK_FALSE(bucket_properties(as(caller), bucket));
    CHECK_FALSE(preference_list(as(caller), key_of("default")));
    CHECK_FALSE(company_settings(as(caller), company));
    CHECK_FALSE(open_table(as(caller), "sites"));
    CHECK_FALSE(writable_schema(as(caller), *sites));
  }
  CHECK(list_tables(as(other))->empty());
  must(put_object(as(secret), key_of("default"), text("v"), usual));
  const BucketRange first_few{.type = "default", .names_max = 10};
  CHECK(must(list_bucket_names(as(other), first_few)).empty());
  CHECK(must(list_bucket_names(as(secret), first_few)).size() == 1);
}

TEST_CASE_FIXTURE(Sites,
                  "no call on objects reaches a type that does not exist, nor the keys of tables or of sensor data") {
  const Key record = *sites->key_of("a");
  for (const Key& key : {record, key_of("sensors", company), key_of("unheard_of")}) {
    const BucketId bucket{std::string(key.type()), std::string(key.bucket())};
    BatchLists lists;
    lists[static_cast<std::size_t>(BatchVerb::remove)].emplace().push_back({key});
    CHECK(refusal(get_object(as(secret), key, usual)) == Errc::not_found);
    CHECK(refusal(put_object(as(secret), key, text("v"), usual)) == Errc::not_found);
    CHECK(refusal(delete_object(as(secret), key, {}, usual)) == Errc::not_found);
    CHECK(refusal(update_datatype(as(secret), key, DataType::counter, {}, usual)) == Errc::not_found);
    CHECK(refusal(list_keys(as(secret), {bucket})) == Errc::not_found);
    CHECK(refusal(drop_owner(as(secret), bucket, {})) == Errc::not_found);
    CHECK(refusal(run_batch(as(secret), bucket, lists, majorities)) == Errc::not_found);
    CHECK(refusal(run_batch(as(secret), {"default", "b"}, lists, majorities)) == Errc::invalid);
  }
  CHECK(cluster.attempt(delete_object(as(secret), record, {}, usual)).error().cause == Cause::no_such_type);
  CHECK(refusal(delete_object(as(clerk), record, {}, usual)) == Errc::forbidden);
  CHECK_FALSE(refusal(get_record(as(secret), sites, "a", {}, majorities)));
}

TEST_CASE_FIXTURE(Front, "an operation must be of the bucket's data type") {
  set({"sets", ""}, R"({"datatype": "set"})");
  set({"plain", ""}, "{}");
  const DatatypeUpdate increment{.operation = *parse_operation(DataType::counter, 0, "1")};
  const auto add_to = [&](const Key& key) {
    return refusal(update_datatype(as(secret), key, DataType::counter, increment, usual));
  };
  CHECK(add_to(key_of("sets")) == Errc::conflict);
  CHECK(add_to(key_of("plain")) == Errc::forbidden);
  CHECK(add_to(key_of("default")) == Errc::conflict);
  CHECK(refusal(get_datatype(as(secret), key_of("default"), DataType::set, {}, usual)) == Errc::conflict);
  set({"default", "b"}, R"({"allow_mult": true})");
  CHECK_FALSE(add_to(key_of("default")));
}

TEST_CASE_FIXTURE(Front, "a token that may only write is shown nothing that is stored") {
  set({"lists", ""}, R"({"datatype": "list"})");
  const std::string writer =
      token({grant(Right::write, Realm::bucket, "b"), grant(Right::write, Realm::company, company)});
  CHECK(must(put_object(as(writer), key_of("default"), text("v"), usual)).siblings.empty());
  CHECK(refusal(put_object(as(writer), key_of("default"), text("w", true), usual)) == Errc::forbidden);
  CHECK(values_of(must(get_object(as(secret), key_of("default"), usual))) == Values{"v"});

  const auto operate = [&](std::string_view json, bool wants_contents) {
    const DatatypeUpdate update{.operation = *parse_operation(DataType::list, 0, json),
                                .wants_contents = wants_contents};
    return refusal(update_datatype(as(writer), key_of("lists"), DataType::list, update, usual));
  };
  CHECK_FALSE(operate(R"({"push_back": ["a"]})", false));
  CHECK(operate(R"({"push_back": ["b"]})", true) == Errc::forbidden);
  CHECK(operate(R"({"pop_front": 1})", false) == Errc::forbidden);
  CHECK(must(get_datatype(as(secret), key_of("lists"), DataType::list, ItemRange{0, -1}, usual))->length == 1);
  CHECK(refusal(erase_readings(as(writer), {.company = company}, {.dry_run = true})) == Errc::forbidden);
}

TEST_CASE_FIXTURE(Front, "index entries and metadata are checked and put in their stored form") {
  ObjectPut put = text("v");
  CHECK_FALSE(put.content.add_index_entry("age", "1"));
  CHECK_FALSE(put.content.add_index_entry("age_int", "old"));
  CHECK_FALSE(put.content.add_index_entry("name_bin", "a\r\nSet-Cookie: b"));
  CHECK_FALSE(put.content.add_index_entry("name_bin", std::string(limits::index_term_bytes + 1, 'x')));
  CHECK_FALSE(put.content.add_metadata("two words", "v"));
  for (const char* term : {"10", "9", "10"}) REQUIRE(put.content.add_index_entry("Age_INT", term));
  must(put_object(as(secret), key_of("default"), std::move(put), usual));
  const Object object = must(get_object(as(secret), key_of("default"), usual));
  CHECK(object.siblings.front().content.indexes ==
        std::vector<IndexEntry>{{"age_int", *integer_term("9")}, {"age_int", *integer_term("10")}});
  CHECK(refusal(put_object(as(secret), key_of("default"), {}, usual)) == Errc::invalid);
}

TEST_CASE_FIXTURE(Sites, "a field outside a token's groups cannot be shown, matched, sorted by or written") {
  const Projection with_cost{{cost}};
  const std::vector<Filter> by_cost{{cost->id, Test::any_of, {integer_value(5)}}};
  const RecordChange free_of_charge{.id = "a", .edits = {{cost->id, FieldEdit::Verb::assign, integer_value(0)}}};
  CHECK(refusal(get_record(as(clerk), sites, "a", {with_cost}, majorities)) == Errc::forbidden);
  CHECK(refusal(get_history(as(clerk), sites, "a", with_cost, end_of_time, majorities)) == Errc::forbidden);
  CHECK(refusal(query_records(as(clerk), sites, {.projection = with_cost})) == Errc::forbidden);
  CHECK(refusal(query_records(as(clerk), sites, {.query = {.question = {by_cost}}, .counts = true})) ==
        Errc::forbidden);
  CHECK(refusal(query_records(as(clerk), sites, {.query = {.sort = {{cost->id}}}})) == Errc::forbidden);
  CHECK(refusal(export_records(as(clerk), sites, {}, by_cost, {}, majorities)) == Errc::forbidden);
  CHECK(refusal(change_matching(as(clerk), sites, {.filters = by_cost}, majorities)) == Errc::forbidden);
  CHECK(refusal(write_record(as(clerk), sites, {free_of_charge}, majorities)) == Errc::forbidden);

  // Nor does it come along with the fields that are asked for.
  const Projection with_town{{town}};
  const RecordChange moved{.id = "a", .edits = {{town->id, FieldEdit::Verb::assign, text_value("Bergen")}}};
  for (const std::string& encoded :
       {must(write_record(as(clerk), sites, {moved}, majorities)).state,
        must(get_record(as(clerk), sites, "a", {with_town}, majorities)).state,
        must(get_history(as(clerk), sites, "a", with_town, end_of_time, majorities)).record,
        must(query_records(as(clerk), sites, {.projection = with_town})).page.records.at(0).state}) {
    const auto record = Record::parse(encoded);
    CHECK(record->value(town->id) == text_value("Bergen"));
    CHECK(record->cells_of(cost->id).empty());
  }
}

TEST_CASE_FIXTURE(Sites, "a change by match takes both rights, and an expansion the right to the other table") {
  const MatchedChange deletion{.change = {.action = RecordChange::Action::remove}};
  for (const Right only : {Right::read, Right::write}) {
    CHECK(refusal(change_matching(as(token({grant(only, Realm::table, "sites")})), sites, deletion, majorities)) ==
          Errc::forbidden);
  }
  const std::vector<const Field*> owner{sites->find("owner")};
  const RecordRead expanded{{owner}, owner};
  CHECK(refusal(get_record(as(clerk), sites, "a", expanded, majorities)) == Errc::forbidden);
  CHECK(refusal(query_records(as(clerk), sites, {.projection = {owner}, .expanded = owner})) == Errc::forbidden);
  CHECK_FALSE(refusal(get_record(as(secret), sites, "a", expanded, majorities)));
  CHECK(must(change_matching(as(secret), sites, deletion, majorities)).deleted == 1);
}

TEST_CASE_FIXTURE(Front, "an increment that a replica turns down rejects its own row, and no other of the batch") {
  const CatalogPtr table = define("visits", R"({"fields": {"count": {"type": "counter"}}})");
  write(table, R"({"id": "full", "count": 9223372036854775807})");
  const std::string rows = R"({"id": "new", "count": 1}
{"id": "full", "count": {"increment": 1}}
)";
  const ImportOptions options = *parse_import_options({}, Spelling::parameter, cluster.world.wall_clock());
  const ImportReport report = must(import_file(as(secret, rows), table, options, majorities)).report;
  CHECK(report.created == 1);
  REQUIRE(report.faults.rejected == 1);
  CHECK(report.faults.problems.front().line == 2);
}

TEST_CASE_FIXTURE(Front, "each request is charged to its token's rate once, and is counted") {
  const std::string slow = token({grant(Right::admin, Realm::bucket, "b")}, 2);
  const std::uint64_t writes = object_writes.count.value();
  must(put_object(as(slow), key_of("default"), text("v", true), usual));
  must(put_object(as(slow), key_of("default"), text("v", true), usual));
  CHECK(cluster.attempt(put_object(as(slow), key_of("default"), text("v"), usual)).error().cause == Cause::rate_limit);
  CHECK(object_writes.count.value() == writes + 2);
}

TEST_CASE_FIXTURE(Front, "a token's queries take turns, which last as long as their requests") {
  const std::string reader = token({grant(Right::read, Realm::bucket, "b")});
  const ScanSpec all{{"default", "b"}};
  std::deque<Request> running;
  while (running.size() < limits::running_queries_of_token) must(list_keys(running.emplace_back(*this, reader), all));
  CHECK(refusal(list_keys(as(reader), all)) == Errc::unavailable);
  CHECK_FALSE(refusal(list_keys(as(secret), all)));
  running.pop_back();
  CHECK_FALSE(refusal(list_keys(as(reader), all)));
}

TEST_CASE_FIXTURE(Front, "a write that times out keeps its share of memory until it has ended") {
  const std::string writer = token({grant(Right::admin, Realm::bucket, "b")});
  const CallOptions hasty{.timeout = 1ms};
  for (const std::size_t bytes : {limits::mib, std::size_t{1}}) {
    for (std::size_t other : {1, 2}) cluster.machines[other].frozen_until = cluster.world.now() + 500ms;
    CHECK(refusal(put_object(as(writer), key_of("default"), text(std::string(bytes, 'x')), hasty)) == Errc::unknown);
    CHECK(buffered_bytes() >= bytes);
    cluster.world.run_for(2s);
    CHECK(buffered_bytes() == 0);
    CHECK(must(get_object(as(secret), key_of("default"), usual)).siblings.front().content.value.size() == bytes);
  }
}

TEST_CASE_FIXTURE(Front, "without memory to spare, large values are refused, and a timeout leaves no work behind") {
  Request hog(*this, secret);
  REQUIRE(hog.session.input().grow_to(limits::buffered_values_bytes));
  CHECK(refusal(put_object(as(secret), key_of("default"), text(std::string(limits::mib, 'x')), usual)) ==
        Errc::unavailable);
  for (std::size_t other : {1, 2}) cluster.machines[other].frozen_until = cluster.world.now() + 500ms;
  CHECK_FALSE(refusal(put_object(as(secret), key_of("default"), text("small"), {.timeout = 1ms})));
}

}  // namespace
}  // namespace dendro::sim
