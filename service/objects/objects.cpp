#include "service/objects/objects.h"

#include "ring/placement/topology.h"
#include "service/objects/buckets.h"
#include "service/objects/object_calls.h"
#include "service/operations/operations.h"

namespace dendro::service {

Task<Result<Object>> get_object(Session& session, Key key, CallOptions options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::read, key.type(), key.bucket()));
  auto read = counted_get(Objects(*cluster), std::move(key), options.quorums);
  CO_TRY_ASSIGN(Object object, co_await session.within(options.timeout, Errc::unavailable, std::move(read)));
  std::size_t bytes = 0;
  for (const Sibling& sibling : object.siblings) bytes += sibling.content.value.size();
  CO_TRY(session.output().grow_to(bytes));
  co_return object;
}

Task<Result<Object>> put_object(Session& session, Key key, ObjectPut write, CallOptions options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::write, key.type(), key.bucket()));
  if (write.returns_object) CO_TRY(authorize_showing(session, key));
  write.basis.only_adds = !session.allows(Right::read, Resource::bucket(key.type(), key.bucket()));
  CO_TRY_ASSIGN(Content content, std::move(write.content).finish());
  CO_TRY(session.input().grow_to(content.value.size()));
  auto put =
      counted_put(Objects(*cluster), std::move(key), std::move(content), std::move(write.basis), options.quorums);
  CO_TRY_ASSIGN(Object object, co_await session.within(options.timeout, Errc::unknown, std::move(put)));
  co_return write.returns_object ? std::move(object) : Object();
}

Task<Result<Deletion>> delete_object(Session& session, Key key, Basis basis, CallOptions options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::write, key.type(), key.bucket()));
  CO_TRY(authorize_removal(session, Resource::bucket(key.type(), key.bucket())));
  auto removal = counted_remove(Objects(*cluster), std::move(key), std::move(basis), options.quorums);
  CO_TRY_ASSIGN(const Removal found, co_await session.within(options.timeout, Errc::unknown, std::move(removal)));
  co_return Deletion{found.was_live, tombstone_of(found.before)};
}

Result<std::vector<std::pair<std::size_t, std::string>>> preference_list(Session& session, const Key& key) {
  TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::read, key.type(), key.bucket()));
  const auto topology = Vitals(*cluster).topology();
  const Document& document = topology->document();
  const auto& owners = (&topology->reading() == &topology->current() ? document.ring : document.change->target).owners;
  std::vector<std::pair<std::size_t, std::string>> list;
  for (const NodeId replica : topology->reading().replicas(key)) {
    std::size_t partition = partition_of(key.point(), owners.size());
    while (owners[partition] != replica) partition = (partition + 1) % owners.size();
    list.emplace_back(partition, document.find(replica)->address);
  }
  return list;
}

}  // namespace dendro::service
