#include "tests/sim/datatype_requests.h"

#include "coordinator/objects/datatypes.h"

namespace dendro::sim {
namespace {

Task<Result<DatatypeOutcome>> operate_at(Datatypes datatypes, Key key, Operation operation) {
  const Quorums quorums;
  DatatypeUpdate update{.operation = std::move(operation)};
  co_return co_await datatypes.update(key, std::move(update), quorums);
}

Task<Result<std::map<std::string, std::string>>> read_at(Datatypes datatypes, Key key) {
  const Quorums quorums;
  CO_TRY_ASSIGN(const auto found, co_await datatypes.get(key, std::nullopt, quorums));
  const Contents contents = found.value_or(Contents{});
  CO_TRY_ASSIGN(const std::vector<Entry> entries, unpack_entries(contents.entries));
  std::map<std::string, std::string> payloads;
  for (const Entry& entry : entries) payloads.emplace(entry.path, entry.payload);
  co_return payloads;
}

}  // namespace

Task<Result<DatatypeOutcome>> operate(Cluster& cluster, Machine* machine, Key key, Operation operation) {
  return cluster.ask(machine, [key = std::move(key), operation = std::move(operation)](Node& node, std::size_t loop) {
    return operate_at(Datatypes(node.coordinator(loop)), key, operation);
  });
}

Task<Result<std::map<std::string, std::string>>> read_payloads(Cluster& cluster, Machine* machine, Key key) {
  return cluster.ask(machine, [key = std::move(key)](Node& node, std::size_t loop) {
    return read_at(Datatypes(node.coordinator(loop)), key);
  });
}

}  // namespace dendro::sim
