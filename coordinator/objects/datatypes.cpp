#include "coordinator/objects/datatypes.h"

#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/usage/quotas.h"
#include "vnode/key_pulls.h"

namespace dendro {
namespace {

constexpr std::size_t catch_ups_max = 3;

// Covers every operation that has been acknowledged.
Task<Result<VersionVector>> read_clock(Coordinator& coordinator, const Key& key, const Quorums& quorums) {
  VersionVector all;
  const std::function<void(std::uint32_t, ReadResult)> take = [&](std::uint32_t /*key*/, const ReadResult& outline) {
    const auto clock = decode_tagged<VersionVector>(Kind::datatype, outline.bytes, "outline");
    if (clock) all.merge(*clock);
  };
  const std::string none;
  CO_TRY(co_await ask_quorum(coordinator, std::span(&key, 1), std::span(&none, 1), quorums, take, Ask::outline));
  co_return all;
}

bool pops(const Step& step) { return step.verb == Verb::pop_front || step.verb == Verb::pop_back; }

bool removes(const Step& step) {
  return step.verb == Verb::clear || step.verb == Verb::remove || step.verb == Verb::disable || pops(step) ||
         step.verb == Verb::trim;
}

bool only_removes(const Operation& operation) {
  const auto adds = [](const Step& step) { return !removes(step) && step.verb != Verb::touch; };
  return std::ranges::any_of(operation.steps, removes) && std::ranges::none_of(operation.steps, adds);
}

// A restore, which grafts, is held to no quota.
std::uint64_t bytes_added_by(const Operation& operation) {
  if (only_removes(operation)) return 0;
  std::uint64_t bytes = 0;
  for (const Step& step : operation.steps) {
    if (step.verb == Verb::graft) return 0;
    bytes += step.node.size();
    for (const std::string& argument : step.arguments) bytes += argument.size();
  }
  return bytes;
}

}  // namespace

bool removes_or_replaces(const Operation& operation) {
  return std::ranges::any_of(operation.steps,
                             [](const Step& step) { return removes(step) || step.verb == Verb::assign; });
}

Task<Result<std::optional<Contents>>> Datatypes::get(const Key& key, std::optional<ItemRange> range,
                                                     const Quorums& quorums) {
  const std::string question = encode_tagged(Kind::datatype, range);
  const Inquiry inquiry{Ask::answer, question, {}};
  CO_TRY_ASSIGN(const auto results, co_await read_agreed(coordinator_, std::span(&key, 1), inquiry, quorums));
  if (results.front().bytes.empty()) co_return std::optional<Contents>();
  CO_TRY_ASSIGN(Contents contents, decode<Contents>(results.front().bytes, "answer of a replica"));
  co_return std::optional(std::move(contents));
}

// An operation must see all that was acknowledged before it, or a removal could pass over an earlier add. So it carries
// the clocks of a quorum, and the ordering replica does nothing unless it has all that they cover. It then pulls from
// the others and is asked again, which is safe because it made no change.
Task<Result<DatatypeOutcome>> Datatypes::update(const Key& key, DatatypeUpdate update, const Quorums& quorums) {
  const std::uint64_t added = bytes_added_by(update.operation);
  if (added > 0 && has_quota(coordinator_, key.prefix())) CO_TRY(co_await admit_value(coordinator_, key, added, false));
  const Quorums asking = quorums_to_ask(quorums);
  const Write write{.quorums = quorums, .frees_space = only_removes(update.operation)};
  DatatypeOutcome outcome;
  const auto encoded = [&](bool /*repeated*/) { return encode_tagged(Kind::datatype, update); };
  const auto take_outcome = [&](std::string_view reply) -> Result<std::string> {
    TRY_ASSIGN(outcome, decode<DatatypeOutcome>(reply, "answer of a replica"));
    return std::exchange(outcome.copy, {});
  };
  const OrderedChange change{.encode = encoded,
                             .copy_in = take_outcome,
                             .repeatable = false,
                             .needs_base = true,
                             .contested = std::ranges::any_of(update.operation.steps, pops)};
  update.random = coordinator_.loop.random();
  update.lifetime.written = coordinator_.time();
  if (update.lifetime.expires == 0)
    update.lifetime.expires = coordinator_.topology()->props(key.prefix()).expiry(update.lifetime.written);
  // A context may have seen more than was acknowledged. If no replica has that, it is of a value that was reaped.
  bool context_counts = update.operation.context.has_value();
  const Attempts begun(coordinator_);
  CO_TRY_ASSIGN(const VersionVector acknowledged, co_await read_clock(coordinator_, key, asking));
  for (std::size_t catch_ups = 0; catch_ups < catch_ups_max && !begun.expired(); ++catch_ups) {
    Attempts attempts = begun;
    update.known = acknowledged;
    if (context_counts) update.known.merge(*update.operation.context);
    CO_TRY_ASSIGN(const Ordered ordered, co_await order_and_replicate(coordinator_, key, write, change, attempts));
    if (!ordered.copy.empty()) co_return outcome;
    const bool from_all = co_await gather_on(coordinator_, key, ordered.replica);
    if (from_all) context_counts = false;
  }
  co_return error(Errc::unavailable,
                  "the replicas that are up lack an operation that this one builds on; read the key again");
}

Task<Status> Datatypes::restore(const Key& key, std::string_view copy, std::optional<VersionVector> context) {
  CO_TRY_ASSIGN(const auto held, contents_of_copy(copy));
  if (!held || has_expired(held->second.expires, coordinator_.time())) co_return ok;
  CO_TRY_ASSIGN(const std::vector<Entry> entries, unpack_entries(held->first.entries));
  DatatypeUpdate replacement{.operation = {{{Verb::clear}, {Verb::graft}}, std::move(context)},
                             .lifetime = held->second};
  for (const Entry& entry : entries) {
    for (const std::string_view bytes : {entry.path, entry.payload})
      replacement.operation.steps.back().arguments.emplace_back(bytes);
  }
  const Quorums quorums;
  CO_TRY(co_await update(key, std::move(replacement), quorums));
  co_return ok;
}

}  // namespace dendro
