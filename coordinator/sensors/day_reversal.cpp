#include "coordinator/sensors/day_reversal.h"

#include <map>

#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

struct HeldReading {
  std::uint64_t bits = 0;  // Of its value.
  std::uint32_t flags = 0;
  Mark mark;

  bool is(const HeldReading& other) const { return bits == other.bits && flags == other.flags; }
  bool operator==(const HeldReading& other) const { return is(other) && mark.writers == other.mark.writers; }
};

// The readings at one instant, in a Run's order.
using AtInstant = boost::container::small_vector<HeldReading, 2>;

bool has_reading(const AtInstant& readings, const HeldReading& wanted) {
  return std::any_of(readings.begin(), readings.end(), [&](const HeldReading& each) { return each.is(wanted); });
}

void append_at(Run& run, Nanos time, const AtInstant& readings) {
  for (const HeldReading& reading : readings) {
    run.readings.push_back(time, std::bit_cast<double>(reading.bits), reading.flags);
    run.marks.append(reading.mark);
  }
}

// Goes through the instants of some parts that lie in a span.
class InstantCursor {
 public:
  Status open(const std::vector<std::string>& parts, TimeSpan span) {
    TRY_ASSIGN(run_, unpack_parts(parts));
    next_ = run_.find(span.from);
    end_ = run_.find(span.to);
    return ok;
  }
  Nanos time() const { return next_ < end_ ? run_.time(next_) : all_time.to; }
  AtInstant take(Nanos instant) {
    AtInstant readings;
    for (; time() == instant; ++next_) {
      const auto [when, bits, flags] = run_.identity(next_);
      readings.push_back({bits, flags, run_.marks[next_]});
    }
    return readings;
  }

 private:
  Run run_;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

AtInstant without_writer(const AtInstant& readings, WriterTag tag) {
  AtInstant rest;
  for (const HeldReading& reading : readings) {
    const std::optional<Writers> others = reading.mark.writers.without(tag);
    if (others) rest.emplace_back(reading).mark.writers = *others;
  }
  return rest;
}

// Empty if the instant has another reading by now.
std::optional<AtInstant> with_put_back(const AtInstant& now, AtInstant before) {
  for (const HeldReading& reading : now) {
    const auto same =
        std::find_if(before.begin(), before.end(), [&](const HeldReading& old) { return old.is(reading); });
    if (same == before.end()) return std::nullopt;
    same->mark.writers = same->mark.writers.joined(reading.mark.writers);
  }
  return before;
}

// What the instant is to hold, or nothing if it has changed since the step.
std::optional<AtInstant> wanted_at(const AtInstant& now, const AtInstant& erased, const AtInstant& replaced,
                                   const AtInstant& written, WriterTag tag) {
  if (!written.empty()) return now == written || now == replaced ? std::optional(replaced) : std::nullopt;
  if (erased.empty() && replaced.empty()) return now;
  const AtInstant others = tag == 0 ? now : without_writer(now, tag);
  if (!replaced.empty() && others == now) return now;
  return with_put_back(others, replaced.empty() ? erased : replaced);
}

class DayReverser {
 public:
  DayReverser(const DayStep& step, WriterTag tag, DayPiece held, Generation fence)
      : step_(step),
        tag_(tag),
        held_(std::move(held)),
        fence_(fence),
        change_{.generation = fence + 1},
        reversal_{.step = DayStep::before(step.series, held_)} {}

  Result<DayReversal> take_out() {
    for (std::string& part : held_.parts) TRY(take_out_of(std::move(part)));
    const auto is_own = [&](const DeclaredUnit& unit) { return unit.writers.includes(tag_); };
    if (reversal_.step.holds_readings() || std::ranges::any_of(held_.facts.units, is_own) || may_turn_up()) {
      change_.withdrawals.push_back({tag_, held_.span, fence_, true});
      reversal_.copy = encode_tagged(Kind::sensor_day, DayCopy{change_});
    }
    return std::move(reversal_);
  }

  Result<DayReversal> put_back() {
    const bool only_erased = step_.replaced.empty() && step_.written.empty();
    if (step_.holds_readings())
      TRY(only_erased && held_.parts.empty() && held_.span == step_.span ? refill() : weigh_instants());
    put_back_superseded();
    if (!reversal_.step.has_to_put_back()) return std::move(reversal_);
    if (step_.interval != held_.facts.declared_interval()) change_.interval = step_.interval;
    reversal_.copy = encode_tagged(Kind::sensor_day, DayCopy{change_, {parts_.begin(), parts_.end()}});
    return std::move(reversal_);
  }

 private:
  // True if the step may be of a failed try, whose readings are on a replica that was not asked and above the
  // withdrawals that its operation's other steps have led to.
  bool may_turn_up() const {
    Generation withdrawn_below = 0;
    for (const Withdrawal& each : held_.facts.withdrawals) {
      if (each.writer == tag_ && each.with_units && each.span.covers(held_.span))
        withdrawn_below = std::max(withdrawn_below, each.generation);
    }
    return withdrawn_below > 0 ? step_.generation >= withdrawn_below : step_.generation + 1 == fence_;
  }

  // A part that is the operation's alone is kept as it is, which is what makes undoing a long load quick.
  Status take_out_of(std::string part) {
    TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(part, "part of a sensor day"));
    const auto is_own = [&](const auto& marked) { return marked.second.writers == Writers(tag_); };
    const auto is_in = [&](const auto& marked) { return marked.second.writers.includes(tag_); };
    if (std::ranges::none_of(packed.marks, is_in)) return ok;
    if (std::ranges::all_of(packed.marks, is_own)) {
      reversal_.effect.erased += chunk_count(packed.chunk);
      reversal_.step.erased.push_back(std::move(part));
      return ok;
    }
    InstantCursor held;
    TRY(held.open({std::move(part)}, all_time));
    for (Nanos time = held.time(); time != all_time.to; time = held.time()) {
      const AtInstant now = held.take(time);
      const AtInstant rest = without_writer(now, tag_);
      reversal_.effect.erased += now.size() - rest.size();
      if (rest != now) note_change(time, now, rest);
    }
    pack_changes();
    return ok;
  }

  void put_back_superseded() {
    DayStep& own = reversal_.step;
    const std::vector<Superseded> standing = held_.facts.superseded_within(all_time);
    std::vector<Superseded> ended;
    add_missing(ended, step_.remembered, standing);
    add_missing(own.forgotten, step_.remembered, ended);
    add_missing(own.remembered, step_.forgotten, standing);
    for (const Superseded& each : own.forgotten)
      change_.merge({.superseded = {{each.span, each.digest, change_.generation, true}}});
    for (const Superseded& each : own.remembered)
      change_.merge({.superseded = {{each.span, each.digest, change_.generation}}});
  }

  // Where the span is still empty, the parts go back as they are.
  Status refill() {
    for (const std::string& part : step_.erased) {
      TRY_ASSIGN(PackedRun packed, decode<PackedRun>(part, "part of a sensor day"));
      for (auto& [count, mark] : packed.marks) mark.generation = change_.generation;
      reversal_.effect.added += chunk_count(packed.chunk);
      parts_.push_back(encode(packed));
    }
    reversal_.step.written = parts_;
    if (!lacks_units()) return ok;
    TRY_ASSIGN(const Run run, unpack_parts(parts_));
    declare_units(run);
    return ok;
  }

  Status weigh_instants() {
    std::array<InstantCursor, 4> cursors;
    auto& [held, erased, replaced, written] = cursors;
    TRY(held.open(held_.parts, held_.span));
    TRY(erased.open(step_.erased, held_.span));
    TRY(replaced.open(step_.replaced, held_.span));
    TRY(written.open(step_.written, held_.span));
    Run untouched;
    for (;;) {
      const Nanos time = std::ranges::min_element(cursors, {}, &InstantCursor::time)->time();
      if (time == all_time.to) break;
      const AtInstant now = held.take(time);
      const AtInstant before = erased.take(time);
      auto wanted = wanted_at(now, before, replaced.take(time), written.take(time), tag_);
      const auto is_recent = [&](const HeldReading& reading) { return reading.mark.generation >= fence_; };
      if (wanted != now && std::any_of(now.begin(), now.end(), is_recent)) wanted.reset();
      // What a step with a tag stored is counted as left once it has been taken out.
      if (!wanted && (tag_ == 0 || !before.empty())) ++reversal_.effect.left;
      if (wanted && *wanted != now) {
        change_instant(time, now, *wanted);
      } else {
        append_at(untouched, time, now);
      }
    }
    write_changes(untouched);
    return ok;
  }

  // What takes another reading's place also replaces that if it is delivered again meanwhile.
  void change_instant(Nanos time, const AtInstant& now, AtInstant wanted) {
    const auto goes = [&](const HeldReading& reading) { return !has_reading(wanted, reading); };
    for (HeldReading& reading : wanted) {
      if (std::any_of(now.begin(), now.end(), goes))
        reading.mark.replaces = reading.mark.generation = change_.generation;
    }
    note_change(time, now, wanted);
    for (const HeldReading& reading : wanted) reversal_.effect.added += has_reading(now, reading) ? 0 : 1;
    for (const HeldReading& reading : now) {
      if (has_reading(wanted, reading)) continue;
      ++reversal_.effect.erased;
      for (const WriterTag writer : reading.mark.writers.tags())
        lost_.try_emplace(writer, TimeSpan{time, time}).first->second.to = time + 1;
    }
  }

  // A withdrawal takes a span, so the other readings of its writer there are written again.
  void write_changes(const Run& untouched) {
    for (const auto& [writer, span] : lost_) change_.withdrawals.push_back({writer, span, fence_});
    Run run = written_;
    if (lacks_units()) declare_units(run);
    Run bystanders;
    for (std::size_t i = 0; i < untouched.size() && !lost_.empty(); ++i) {
      if (change_.standing(untouched.time(i), untouched.marks[i]) != untouched.marks[i])
        bystanders.push_back(untouched, i);
    }
    run.unite(bystanders, 0, bystanders.size());
    std::exchange(run.marks, {}).for_each(0, run.size(), [&](std::size_t begin, std::size_t end, const Mark& mark) {
      run.marks.append({change_.generation, mark.replaces, mark.writers, mark.former, mark.provisional}, end - begin);
    });
    parts_ = pack_parts(run);
    pack_changes();
  }

  bool lacks_units() const { return step_.units != held_.facts.units; }

  // Gives the readings the units that they had, where the day would now show others.
  void declare_units(const Run& run) {
    const DayFacts before{.units = step_.units};
    for (std::size_t begin = 0, end = 0; begin < run.size(); begin = end) {
      const Nanos time = run.time(begin);
      end = run.find(std::min(before.next_unit_change(time), held_.facts.next_unit_change(time)));
      if (before.unit_at(time) == held_.facts.unit_at(time)) continue;
      Writers writers = run.marks[begin].writers;
      run.marks.for_each(begin, end, [&](std::size_t /*begin*/, std::size_t /*end*/, const Mark& mark) {
        writers = writers.joined(mark.writers);
      });
      const TimeSpan span{time, run.time(end - 1) + 1};
      change_.merge({.units = {{change_.generation, std::string(before.unit_at(time)), span, writers}}});
    }
  }

  void note_change(Nanos time, const AtInstant& before, const AtInstant& after) {
    append_at(after.empty() ? erased_ : replaced_, time, before);
    append_at(written_, time, after);
  }

  void pack_changes() {
    DayStep& step = reversal_.step;
    for (const auto& [run, parts] :
         {std::pair(&erased_, &step.erased), {&replaced_, &step.replaced}, {&written_, &step.written}}) {
      std::ranges::move(pack_parts(std::exchange(*run, {})), std::back_inserter(*parts));
    }
  }

  const DayStep& step_;
  WriterTag tag_;
  DayPiece held_;
  Generation fence_;
  DayFacts change_;                     // Like a replace, it stores just above its fence.
  std::vector<std::string> parts_;      // To go with it.
  std::map<WriterTag, TimeSpan> lost_;  // Where readings of each writer are removed.
  // For the reversal's own step, until they are packed.
  Run erased_;
  Run replaced_;
  Run written_;
  DayReversal reversal_;
};

}  // namespace

Result<DayReversal> reverse_day(const DayStep& step, WriterTag tag, UndoPass pass, DayPiece held, Generation fence) {
  DayReverser reverser(step, tag, std::move(held), fence);
  return pass == UndoPass::put_back ? reverser.put_back() : reverser.take_out();
}

}  // namespace dendro
