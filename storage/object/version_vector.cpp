#include "storage/object/version_vector.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"

namespace dendro {
namespace {

constexpr char context_format = 1;

// A context that was mangled on its way could cover writes that the client never saw.
std::uint32_t checksum(std::string_view bytes) { return static_cast<std::uint32_t>(hash64(bytes)); }

}  // namespace

std::uint64_t VersionVector::counter(std::uint64_t actor) const {
  const auto found = std::ranges::lower_bound(dots, actor, {}, &Dot::actor);
  return found != dots.end() && found->actor == actor ? found->counter : 0;
}

bool VersionVector::covers(const VersionVector& other) const {
  return std::all_of(other.dots.begin(), other.dots.end(), [&](Dot dot) { return covers(dot); });
}

void VersionVector::add(Dot dot) {
  const auto found = std::ranges::lower_bound(dots, dot.actor, {}, &Dot::actor);
  if (found != dots.end() && found->actor == dot.actor) {
    found->counter = std::max(found->counter, dot.counter);
  } else {
    dots.insert(found, dot);
  }
}

void VersionVector::merge(const VersionVector& other) {
  for (const Dot dot : other.dots) add(dot);
}

bool VersionVector::well_formed() const {
  return std::ranges::adjacent_find(dots, std::greater_equal{}, &Dot::actor) == dots.end() &&
         std::ranges::find(dots, 0U, &Dot::counter) == dots.end();
}

// The top half of an actor is the boot that made it, and the rest is random. `issued` is stored in the key's head, so
// it is gone if the key was forgotten. If it is of another boot, or the clock has gone past it, the replica may have
// issued later dots that it no longer knows of.
Result<Dot> next_dot(const VersionVector& clock, Dot issued, const Issuer& issuer, std::uint64_t random,
                     std::int64_t time) {
  const std::uint64_t haste = clock.dots.size() + 1 < issuer.runs_named ? hasty_bit : 0;
  const Dot first_of_new_actor{std::uint64_t{issuer.boot} << 32U | (mix64(random) >> 32U & ~hasty_bit) | haste, 1};
  if (issued.counter == 0) return first_of_new_actor;
  const std::uint64_t seen = clock.counter(issued.actor);
  if (issued.actor >> 32U == issuer.boot && seen == issued.counter) return Dot{issued.actor, seen + 1};
  if (is_hasty(issued)) return first_of_new_actor;
  TRY_ASSIGN(const bool resumes, issuer.resumes(clock.dots.size()));
  if (!resumes) return first_of_new_actor;
  // The count leaps to the time in microseconds, past any dot that all replicas have lost but a client still has.
  return Dot{issued.actor, std::max(seen + 1, static_cast<std::uint64_t>(std::max<std::int64_t>(time / 1000, 0)))};
}

std::string encode_context(const VersionVector& clock) {
  std::string bytes(1, context_format);
  encode_to(bytes, clock.dots);
  append_big_endian(bytes, checksum(bytes));
  return bytes;
}

Result<VersionVector> decode_context(std::string_view bytes) {
  const auto foreign = [] { return error(Errc::invalid, "it is not a context that Dendro sent, or it was altered"); };
  if (bytes.size() <= 1 + sizeof(std::uint32_t) || bytes.front() != context_format) return foreign();
  const std::string_view checked = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  if (load_big_endian<std::uint32_t>(bytes, checked.size()) != checksum(checked)) return foreign();
  auto dots = decode<decltype(VersionVector::dots)>(checked.substr(1), "context");
  if (!dots) return foreign();
  VersionVector clock{std::move(*dots)};
  if (!clock.well_formed() || clock.dots.size() > limits::context_actors_max) return foreign();
  return clock;
}

}  // namespace dendro
