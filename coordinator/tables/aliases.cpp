#include "coordinator/tables/aliases.h"

#include <algorithm>

#include "coordinator/objects/objects.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/tables/rules.h"

namespace dendro {
namespace {

constexpr std::size_t claim_attempts = 8;
// A claim that is this many times as old as a request may get is taken to be abandoned.
constexpr int abandoned_after = 4;
constexpr Quorums majorities{};

struct Claim {
  std::string id;
  std::int64_t time = 0;  // The latest of the cells that were to give the record the alias.
  std::uint16_t generation = 0;
  DENDRO_FIELDS(id, time, since<2>(generation))
};

enum class Standing : std::uint8_t {
  none,     // There is no claim.
  lapsed,   // Its record does not have the alias, and the write that claimed it can no longer give it.
  pending,  // That write may still be under way.
  held      // Its record has the alias.
};

struct Inspected {
  Key key;
  Object object;
  Claim claim;
  Standing standing = Standing::none;

  Condition unchanged() const {
    return [live = object.live(), clock = object.clock](const Object& now) -> Status {
      if (now.live() == live && (!live || now.clock == clock)) return ok;
      return error(Errc::conflict, "the claim has changed");
    };
  }
};

Task<Result<Inspected>> inspect_claim(Coordinator& coordinator, const Catalog& table, const Alias& alias) {
  const BucketId bucket = aliases_bucket(table.name(), table.schema());
  Inspected seen;
  CO_TRY_ASSIGN(seen.key, Key::make(bucket.type, bucket.name, index_name(alias.field) + alias.value));
  CO_TRY_ASSIGN(seen.object, co_await Objects(coordinator).get(seen.key, majorities));
  if (!seen.object.live()) co_return seen;
  const Sibling& written = seen.object.siblings.front();
  CO_TRY_ASSIGN(seen.claim, decode<Claim>(written.content.value, "claim to an alias"));
  CO_TRY_ASSIGN(const Key owner, table.key_of(seen.claim.id));
  const Inquiry whole{.ask = Ask::extract, .now = before_all_expiry};
  CO_TRY_ASSIGN(const auto results, co_await read_agreed(coordinator, std::span(&owner, 1), whole, majorities));
  CO_TRY_ASSIGN(const Record record, record_of_copy(results.front().bytes));
  const std::int64_t now = coordinator.time();
  const Record state = record.as_of(end_of_time);
  const bool holds = state.exists() && !has_expired(state.expires(), now) &&
                     std::ranges::count(terms_of(state.value(alias.field)), alias.value) > 0;
  const bool decided = is_decided(record, {alias.field, alias.value, seen.claim.time, seen.claim.generation});
  const bool abandoned =
      now - written.modified > abandoned_after * std::chrono::nanoseconds(coordinator.timing.request).count();
  seen.standing = holds ? Standing::held : decided || abandoned ? Standing::lapsed : Standing::pending;
  // What only one replica holds may yet be lost, and the alias come back with that.
  if (seen.standing == Standing::lapsed && results.front().disputed) {
    const Write write{majorities};
    CO_TRY(co_await write_back(coordinator, owner, results.front().bytes, write));
  }
  co_return seen;
}

// Returns the claim as written, if the record did not have one before.
Task<Result<std::optional<Inspected>>> claim(Coordinator& coordinator, const Catalog& table, const std::string& id,
                                             const Alias& alias) {
  const std::string& name = table.find(alias.field)->name;
  for (std::size_t attempt = 0; attempt < claim_attempts; ++attempt) {
    CO_TRY_ASSIGN(Inspected seen, co_await inspect_claim(coordinator, table, alias));
    const bool own = seen.claim.id == id;
    if (!own && seen.standing >= Standing::pending) {
      co_return Error{
          Errc::conflict,
          refuse_field(name, fmt::format("another record has the alias \"{}\"", id_text(alias.value))).message};
    }
    const bool extends = own && seen.claim.generation >= alias.generation;
    const Claim wanted{id, extends ? std::max(alias.time, seen.claim.time) : alias.time,
                       extends ? seen.claim.generation : alias.generation};
    Content content{encode(wanted), "application/msgpack"};
    const Condition unchanged = seen.unchanged();
    auto written = co_await Objects(coordinator).put_if(seen.key, std::move(content), unchanged, majorities);
    if (!written && written.error().code == Errc::conflict) continue;
    CO_TRY_ASSIGN(seen.object, std::move(written));
    co_return own ? std::optional<Inspected>() : std::optional(std::move(seen));
  }
  co_return error(Errc::unavailable, "{}", refuse_field(name, "other writes of this alias keep coming first").message);
}

Task<Status> delete_claim(Coordinator& coordinator, const Inspected& seen) {
  const Condition unchanged = seen.unchanged();
  CO_TRY(co_await Objects(coordinator).remove(seen.key, std::nullopt, majorities, &unchanged));
  co_return ok;
}

}  // namespace

Task<Status> claim_aliases(Coordinator& coordinator, const Catalog& table, const std::string& id,
                           const std::vector<Alias>& aliases) {
  std::vector<Inspected> taken;
  for (const Alias& alias : aliases) {
    auto claimed = co_await claim(coordinator, table, id, alias);
    if (claimed && *claimed) taken.push_back(std::move(**claimed));
    if (claimed) continue;
    for (const Inspected& each : taken) static_cast<void>(co_await delete_claim(coordinator, each));
    co_return claimed.error();
  }
  co_return ok;
}

Task<Status> release_alias(Coordinator& coordinator, const Catalog& table, const Alias& alias) {
  CO_TRY_ASSIGN(const Inspected seen, co_await inspect_claim(coordinator, table, alias));
  if (seen.standing != Standing::lapsed) co_return ok;
  co_return co_await delete_claim(coordinator, seen);
}

Task<Result<std::optional<std::string>>> resolve_alias(Coordinator& coordinator, const Catalog& table,
                                                       const Alias& alias) {
  CO_TRY_ASSIGN(Inspected seen, co_await inspect_claim(coordinator, table, alias));
  co_return seen.standing == Standing::held ? std::optional(std::move(seen.claim.id)) : std::nullopt;
}

}  // namespace dendro
