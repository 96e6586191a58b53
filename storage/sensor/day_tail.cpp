#include "storage/sensor/day_tail.h"

#include <boost/container/deque.hpp>

#include <algorithm>

#include "base/limits.h"
#include "storage/sensor/day_overlap.h"
#include "storage/sensor/day_questions.h"
#include "storage/sensor/single_reading.h"

namespace dendro {
namespace {

// It grows by small blocks, so it is never copied and leaves little memory unused.
constexpr std::size_t block_readings = 16;
using LatestReadings =
    boost::container::deque<SingleReading, void,
                            boost::container::deque_options_t<boost::container::block_size<block_readings>>>;

class DayTail final : public Tail {
 public:
  explicit DayTail(const Day& day)
      : readings_digest_(day.readings_digest()),
        sealed_to_(day.chunks.empty() ? all_time.from : day.chunks.back().span.to),
        facts_(day.facts) {}

  // No erase is above the day's generation, and an instant that is new here has no reading to contradict.
  bool admits(std::string_view copy) const override {
    const auto single = SingleCopy::from(copy);
    return single && single->generation >= facts_.generation && is_new(single->reading.time);
  }

  bool absorb(std::string_view copy) override {
    const auto single = SingleCopy::from(copy);
    if (!single) return absorb_in_full(copy);
    const auto [time, value] = single->reading;
    if (single->generation != facts_.generation || !is_new(time)) return absorb_in_full(single->in_full());
    if (time > last_time_) {
      SingleReading& last = latest_.emplace_back();
      last.time = time;
      last.value = value;
    } else {
      latest_.insert(place_for(time), {time, value});
    }
    --room_;
    last_time_ = std::max(last_time_, time);
    readings_digest_ += reading_digest(time, value, 0, mark_digest(facts_.generation));
    return true;
  }

  std::uint64_t digest() const override { return day_digest(facts_digest_, readings_digest_); }

  std::string copy() const override {
    thread_local Run all;
    all = run_;
    append_latest(all);
    const std::string part = pack_run(all, 0, all.size());
    return encode_tagged(Kind::sensor_day, DayCopy{facts_, {part}});
  }

  std::optional<std::string> answer(std::string_view question) const override {
    if (!has_tag(question, DayQuestion::overlap)) return std::nullopt;
    const auto asked = decode_tagged<OverlapQuestion>(DayQuestion::overlap, question, "question");
    if (!asked || asked->span.from <= last_time_) return std::nullopt;
    return no_overlap(facts_, asked->span);
  }

  std::size_t memory() const override { return memory_when_full_ - room_ * single_bytes; }
  Extent extent() const override { return extent_of_readings(run_.size() + latest_.size()); }
  const void* end() const override { return latest_.empty() ? nullptr : &latest_.back() + 1; }

 private:
  static constexpr std::size_t single_bytes = sizeof(SingleReading) + 1;

  // True if `time` is sure to be a new instant after all of run_, and there is room for it.
  bool is_new(Nanos time) const {
    return open_.contains(time) && room_ > 0 && (time > last_time_ || place_for(time)->time != time);
  }

  // Requires a reading in latest_ at or after `time`. Most that are out of order are only just so.
  LatestReadings::const_iterator place_for(Nanos time) const {
    constexpr std::ptrdiff_t few = 4;
    const bool near_end = std::ssize(latest_) > few && latest_.end()[-few].time <= time;
    return std::lower_bound(near_end ? latest_.end() - few : latest_.begin(), latest_.end(), time,
                            [](const SingleReading& held, Nanos other) { return held.time < other; });
  }

  void append_latest(Run& run) const {
    for (const auto [time, value] : latest_) run.readings.push_back(time, value, 0);
    run.marks.append({facts_.generation}, latest_.size());
  }

  bool absorb_in_full(std::string_view bytes) {
    const auto copy = decode_tagged<DayCopy>(Kind::sensor_day, bytes, "copy of a sensor day");
    if (!copy || copy->parts.size() != 1 || !knows_erases(copy->facts)) return false;
    if (copy->facts.generation < facts_.generation) return false;  // A full merge tells its writer.
    thread_local Run incoming;
    if (!unpack_run(copy->parts.front(), incoming, limits::journaled_readings) || !is_live(incoming)) return false;
    if (incoming.drop_erased(facts_) && incoming.empty()) return false;

    append_latest(run_);
    latest_.clear();
    const std::size_t moved = run_.find(incoming.time(0));
    readings_digest_ -= run_.digest(moved, run_.size());
    run_.unite(incoming, 0, incoming.size());
    readings_digest_ += run_.digest(moved, run_.size());
    facts_.merge(copy->facts);

    facts_digest_ = facts_.digest();
    last_time_ = run_.readings.times.back();
    open_ = {last_time_ + 1, span_of_day(day_of(last_time_)).to};
    room_ = limits::chunk_readings - run_.size();
    constexpr std::size_t reading_bytes = sizeof(SingleReading) + sizeof(std::uint32_t);
    memory_when_full_ = sizeof *this + (block_readings + room_) * single_bytes +
                        run_.readings.times.capacity() * reading_bytes + run_.marks.memory() +
                        facts_.erases.size() * sizeof(Erase) + facts_.units.size() * sizeof(DeclaredUnit);
    return true;
  }

  bool knows_erases(const DayFacts& other) const {
    if (!other.removes_any()) return true;
    DayFacts merged = facts_;
    merged.merge(other);
    return merged.removes_the_same(facts_);
  }

  // A delivery that covers hours is history, and nothing is likely to follow it.
  bool is_live(const Run& incoming) const {
    const Nanos first = incoming.time(0);
    return first >= sealed_to_ && incoming.readings.times.back() - first < nanos_per_hour &&
           run_.size() + latest_.size() + incoming.size() <= limits::chunk_readings &&
           (run_.empty() || day_of(run_.time(0)) == day_of(first));
  }

  // A single reading touches only the members down to the facts' generation, so they are kept together.
  LatestReadings latest_;  // In order, after all of run_, without flags and of the facts' generation.
  TimeSpan open_;          // The rest of the day after run_.
  Nanos last_time_ = 0;
  std::size_t room_ = 0;  // For more single readings.
  std::uint64_t readings_digest_;
  std::uint64_t facts_digest_ = 0;
  std::size_t memory_when_full_ = 0;
  Nanos sealed_to_;
  DayFacts facts_;
  Run run_;
};

}  // namespace

std::unique_ptr<Tail> open_day_tail(const Day& day) { return std::make_unique<DayTail>(day); }

}  // namespace dendro
