#include "service/objects/datatypes.h"

#include <algorithm>

#include "formats/datatype_json.h"
#include "ring/placement/topology.h"
#include "service/objects/buckets.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

Status require_datatype(Session& session, const Key& key, DataType type) {
  DataType held = DataType::counter;
  if (key.type() != default_type) {
    TRY_ASSIGN(const DatatypeKind kind, datatype_of(session, key));
    held = kind.type;
  }
  if (held == type) return ok;
  return error(Errc::conflict, "the bucket holds the data type {}, not {}", name_of(held), name_of(type));
}

// These two own their arguments, as they may outlast a request that has timed out.
Task<Result<std::optional<Contents>>> read_contents(Datatypes datatypes, Key key, std::optional<ItemRange> range,
                                                    Quorums quorums) {
  co_return co_await datatypes.get(key, range, quorums);
}

Task<Result<DatatypeOutcome>> update_contents(Datatypes datatypes, Key key, DatatypeUpdate update, Quorums quorums) {
  co_return co_await datatypes.update(key, std::move(update), quorums);
}

// The entries, and the same again as an answer.
std::size_t shown_bytes(const Contents& contents) { return 2 * contents.entries.size(); }

Result<std::shared_ptr<const Topology>> topology_for(Session& session, const Key& key) {
  TRY_ASSIGN(Coordinator* const cluster, find_bucket(session, key.type(), key.bucket()));
  return Vitals(*cluster).topology();
}

}  // namespace

Result<DatatypeKind> datatype_of(Session& session, const Key& key) {
  TRY_ASSIGN(const auto topology, topology_for(session, key));
  const BucketProps& props = topology->props(key.prefix());
  if (props.datatype) return DatatypeKind{*props.datatype, props.hll_precision.value_or(hll_precision_default)};
  return error(
      Errc::forbidden, "{}",
      props.latest_wins() ? "Bucket must be allow_mult=true" : "Bucket datatype 'undefined' is not a supported type.");
}

Status check_takes_counters(Session& session, const Key& key) {
  TRY_ASSIGN(const auto topology, topology_for(session, key));
  if (topology->props(key.prefix()).allow_mult == true) return ok;
  return error(Errc::conflict, "Counters require bucket property 'allow_mult=true'");
}

bool pops(const Operation& operation) {
  return std::ranges::any_of(
      operation.steps, [](const Step& step) { return step.verb == Verb::pop_front || step.verb == Verb::pop_back; });
}

Task<Result<std::optional<Contents>>> get_datatype(Session& session, Key key, DataType type,
                                                   std::optional<ItemRange> range, CallOptions options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::read, key.type(), key.bucket()));
  CO_TRY(require_datatype(session, key, type));
  auto read = read_contents(Datatypes(*cluster), std::move(key), range, options.quorums);
  CO_TRY_ASSIGN(auto contents, co_await session.within(options.timeout, Errc::unavailable, std::move(read)));
  if (contents) CO_TRY(session.output().grow_to(shown_bytes(*contents)));
  co_return contents;
}

Task<Result<DatatypeOutcome>> update_datatype(Session& session, Key key, DataType type, DatatypeUpdate update,
                                              CallOptions options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::write, key.type(), key.bucket()));
  if (update.wants_contents || pops(update.operation)) CO_TRY(authorize_showing(session, key));
  if (removes_or_replaces(update.operation))
    CO_TRY(authorize_removal(session, Resource::bucket(key.type(), key.bucket())));
  CO_TRY(require_datatype(session, key, type));
  if (key.type() == default_type) CO_TRY(check_takes_counters(session, key));
  std::size_t bytes = 0;
  for (const Step& step : update.operation.steps) {
    for (const std::string& argument : step.arguments) bytes += argument.size();
  }
  CO_TRY(session.input().grow_to(bytes));
  auto work = update_contents(Datatypes(*cluster), std::move(key), std::move(update), options.quorums);
  CO_TRY_ASSIGN(DatatypeOutcome outcome, co_await session.within(options.timeout, Errc::unknown, std::move(work)));
  // The update has been made, so a client must not take this for a refusal and send it again.
  if (const Status room = session.output().grow_to(shown_bytes(outcome.contents)); !room)
    co_return Error{Errc::unknown, room.error().message};
  co_return outcome;
}

}  // namespace dendro::service
