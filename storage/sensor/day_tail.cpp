#include "storage/sensor/day_tail.h"

#include "base/limits.h"
#include "storage/sensor/day_overlap.h"
#include "storage/sensor/day_questions.h"

namespace dendro {
namespace {

class DayTail final : public Tail {
 public:
  explicit DayTail(const Day& day)
      : facts_(day.facts),
        sealed_to_(day.chunks.empty() ? all_time.from : day.chunks.back().span.to),
        readings_digest_(day.readings_digest()) {}

  bool absorb(std::string_view bytes) override {
    const auto copy = decode_tagged<DayCopy>(Kind::sensor_day, bytes, "copy of a sensor day");
    if (!copy || copy->parts.size() != 1 || !knows_erases(copy->facts)) return false;
    thread_local Run incoming;
    if (!unpack_run(copy->parts.front(), incoming, limits::logged_readings) || !is_live(incoming)) return false;
    if (incoming.drop_erased(facts_) && incoming.empty()) return false;

    const std::size_t moved = run_.find(incoming.time(0));
    readings_digest_ -= run_.digest(moved, run_.size());
    run_.unite(incoming, 0, incoming.size());
    readings_digest_ += run_.digest(moved, run_.size());
    facts_.merge(copy->facts);
    return true;
  }

  std::uint64_t digest() const override { return day_digest(facts_, readings_digest_); }

  std::string copy() const override {
    const std::string part = pack_run(run_, 0, run_.size());
    return encode_tagged(Kind::sensor_day, DayCopy{facts_, {part}});
  }

  std::optional<std::string> answer(std::string_view question) const override {
    if (!has_tag(question, DayQuestion::overlap)) return std::nullopt;
    const auto asked = decode_tagged<OverlapQuestion>(DayQuestion::overlap, question, "question");
    if (!asked || asked->span.from < sealed_to_) return std::nullopt;
    const std::size_t next = run_.find(asked->span.from);
    if (next < run_.size() && run_.time(next) < asked->span.to) return std::nullopt;
    return no_overlap(facts_, asked->span);
  }

  std::size_t memory() const override {
    constexpr std::size_t reading_bytes = sizeof(Nanos) + sizeof(double) + sizeof(std::uint32_t) + sizeof(Mark);
    return sizeof *this + run_.marks.capacity() * reading_bytes + facts_.erases.size() * sizeof(Erase) +
           facts_.units.size() * sizeof(DeclaredUnit);
  }

 private:
  bool knows_erases(const DayFacts& other) const {
    if (other.erases.empty()) return true;
    DayFacts merged = facts_;
    merged.merge(other);
    return merged.erases == facts_.erases;
  }

  // A delivery that covers hours is history, and nothing is likely to follow it.
  bool is_live(const Run& incoming) const {
    const Nanos first = incoming.time(0);
    return first >= sealed_to_ && incoming.readings.times.back() - first < nanos_per_hour &&
           run_.size() + incoming.size() <= limits::chunk_readings &&
           (run_.empty() || day_of(run_.time(0)) == day_of(first));
  }

  DayFacts facts_;
  Nanos sealed_to_;
  std::uint64_t readings_digest_;
  Run run_;
};

}  // namespace

std::unique_ptr<Tail> open_day_tail(const Day& day) { return std::make_unique<DayTail>(day); }

}  // namespace dendro
