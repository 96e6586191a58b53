// What Tables does to definitions.
#include "base/text.h"
#include "coordinator/cluster/control.h"
#include "coordinator/cluster/ring_driver.h"
#include "coordinator/objects/buckets.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/tables/definitions.h"
#include "coordinator/tables/rules.h"
#include "coordinator/tables/tables.h"

namespace dendro {
namespace {

Task<Status> erase_bucket(Coordinator& coordinator, BucketId bucket) {
  ScanSpec spec{.bucket = bucket,
                .quorums = sure_quorums(*coordinator.topology(), Key::bucket_prefix(bucket.type, bucket.name))};
  CO_TRY(co_await erase_scanned(coordinator, std::move(spec)));
  co_return ok;
}

Task<Status> erase_table(Coordinator& coordinator, const Catalog& table) {
  CO_TRY(co_await erase_bucket(coordinator, table.bucket()));
  co_return co_await erase_bucket(coordinator, aliases_bucket(table.name(), table.schema()));
}

Task<Status> reindex_on(Coordinator& coordinator, NodeId node, BucketId bucket, std::uint64_t epoch) {
  ReindexRequest request{std::move(bucket), {}, epoch};
  do {
    CO_TRY_ASSIGN(request.from, co_await call(coordinator, node, request, coordinator.topology()->fence()));
  } while (!request.from.empty());
  co_return ok;
}

// A member that is down would come back without the entries, so it holds the index up until it returns or is removed.
Task<Status> reindex(Coordinator& coordinator, const Document& document, const std::string& name,
                     const Schema& schema) {
  TaskGroup<Status> nodes(coordinator.scope);
  for (const Member& member : document.members) {
    if (!coordinator.peers.working(member.id)) co_return coordinator.peers.absence(member.id);
  }
  for (const Member& member : document.members)
    nodes.start(reindex_on(coordinator, member.id, records_bucket(name, schema), schema.reindexed));
  Status outcome = ok;
  while (nodes.running() > 0) {
    const Status status = co_await nodes.next();
    if (!status) outcome = status;
  }
  CO_TRY(outcome);
  DocumentEdit finish = [&](Document& next) {
    finish_indexes(next, name, schema.reindexed);
    return Status(ok);
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(finish)));
  co_return ok;
}

}  // namespace

Result<CatalogPtr> Tables::open(std::string_view name) const {
  const auto& tables = coordinator_.peers.topology()->document().tables;
  const auto held = tables.find(name);
  TRY(check_table_name(name));
  if (held == tables.end()) return error(Errc::not_found, "there is no table \"{}\"", name);
  if (coordinator_.catalogs.size() > tables.size())
    std::erase_if(coordinator_.catalogs, [&](const auto& entry) { return !tables.contains(entry.first); });
  CatalogPtr& known = coordinator_.catalogs[held->first];
  if (!known || known->schema().version != held->second.version)
    known = std::make_shared<const Catalog>(held->first, held->second);
  return known;
}

std::vector<std::string> Tables::names() const {
  std::vector<std::string> names;
  for (const auto& [name, schema] : coordinator_.peers.topology()->document().tables) names.push_back(name);
  return names;
}

Task<Status> Tables::define(std::string name, Schema wanted, bool may_drop_fields) {
  const auto random = static_cast<std::uint32_t>(coordinator_.loop.random());
  wanted.created = coordinator_.time();
  DocumentEdit edit = [&](Document& document) -> Status {
    if (const auto held = document.tables.find(name); held != document.tables.end() && !may_drop_fields) {
      for (const Field& field : held->second.columns) {
        if (std::ranges::count(wanted.columns, field.name, &Field::name) > 0) continue;
        return Error{
            Errc::conflict,
            refuse_field(field.name, "the definition leaves it out; to drop it with all its values, give drop_fields")
                .message};
      }
    }
    return put_table(document, name, wanted, random);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  co_return ok;
}

Task<Status> Tables::restore(std::string name, Schema saved) {
  saved.created = coordinator_.time();
  const auto random = static_cast<std::uint32_t>(coordinator_.loop.random());
  DocumentEdit edit = [&](Document& document) { return restore_table(document, name, saved, random); };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  co_return ok;
}

// The records go first, so that a drop which fails can be run again. The second pass takes the writes that raced.
Task<Status> Tables::drop(std::string name) {
  CO_TRY_ASSIGN(const CatalogPtr table, open(name));
  CO_TRY(co_await erase_table(coordinator_, *table));
  DocumentEdit edit = [&](Document& document) {
    remove_table(document, name);
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  static_cast<void>(co_await erase_table(coordinator_, *table));  // dropped_data_job() makes up for a failure.
  co_return ok;
}

// A write that is yet to be acknowledged may have been committed on one replica this long ago.
std::int64_t Tables::safe_since() const {
  return coordinator_.time() - std::chrono::nanoseconds(coordinator_.timing.request + coordinator_.timing.call).count();
}

Task<Status> maintain_indexes(Coordinator& coordinator) {
  const auto topology = coordinator.topology();
  Status outcome = ok;
  for (const auto& [name, schema] : topology->document().tables) {
    if (schema.reindexed == 0 || !leads(coordinator)) continue;
    const Status done = co_await reindex(coordinator, topology->document(), name, schema);
    if (!done) outcome = error(done.error().code, "table {}: {}", in_quotes(name), done.error().message);
  }
  co_return outcome;
}

}  // namespace dendro
