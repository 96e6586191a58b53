#include <doctest/doctest.h>

#include <deque>

#include "base/limits.h"
#include "base/log.h"
#include "storage/object/object_value.h"
#include "storage/sensor/single_reading.h"
#include "storage/store/layout.h"
#include "storage/store/store.h"
#include "tests/support/memory_engine.h"

namespace dendro {
namespace {

// A loop and its workers on the test's own thread.
class JobQueue final : public Loop, public Workers {
 public:
  Duration now() const override { return {}; }
  std::int64_t wall_clock() const override { return 1; }
  std::uint64_t random() override { return 1; }
  void post(Job job) override { jobs_.push_back(std::move(job)); }
  void after(Duration /*delay*/, Job job) override { post(std::move(job)); }
  void run(Pool /*pool*/, Job job) override { post(std::move(job)); }

  // False if there was none.
  bool run_next() {
    if (jobs_.empty()) return false;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job();
    return true;
  }

  Job hold_back_last() {
    Job job = std::move(jobs_.back());
    jobs_.pop_back();
    return job;
  }

 private:
  std::deque<Job> jobs_;
};

struct StoreWithTails {
  StoreWithTails() { set_log_level(LogLevel::silent); }

  static Key day(std::size_t series) { return *Key::make(sensors_type, "company", std::to_string(series)); }
  static Task<> keep_outcome(Task<Status> task, std::optional<Status>& outcome) {
    const Status status = co_await task;
    outcome = status;
  }
  Task<Status> edit(Edit change) { return edit_on(store->lane_of(day(0)), std::move(change)); }
  Task<Status> edit_on(std::size_t lane, Edit change) {
    auto edited = store->edit(queue, lane, 1, std::move(change));
    co_return co_await edited;
  }

  // Runs no job after the task's end.
  Status finish(Task<Status> task) {
    std::optional<Status> outcome;
    scope.spawn(keep_outcome(std::move(task), outcome));
    while (!outcome) REQUIRE(queue.run_next());
    return outcome.value_or(ok);
  }
  Status checkpoint() { return finish(store->checkpoint(queue)); }

  // Gives each of that many series a reading.
  Status write(std::size_t series_count) {
    const auto copy = SingleCopy{{1'700'000'000'000'000'000, 1.5}}.encoded();
    return finish(edit([&](Editor& editor) -> Status {
      std::vector<std::string> remarks;
      for (std::size_t series = 0; series < series_count; ++series) {
        const Key key = day(series);
        const Change change{key, {copy.data(), copy.size()}};
        TRY(editor.merge({&change, 1}, remarks));
      }
      return ok;
    }));
  }

  // Cuts the head of a series short, or takes that row away again.
  void set_damaged(std::size_t series, bool damaged) {
    const Row head = damaged ? std::make_shared<const std::string>("x") : nullptr;
    REQUIRE(engine.commit({{{layout::row_in(layout::heads, day(series).bytes()), head}}, {}}));
  }
  bool has_journal() { return !engine.journal().list()->empty(); }
  std::size_t tail_count() const { return store->tails(store->lane_of(day(0))).ordered.size(); }

  MemoryEngine engine;
  JobQueue queue;
  std::unique_ptr<Store> store = *Store::open(engine, queue, 1, 1);
  Scope scope;
  const std::uint64_t failures_before = checkpoint_failures.value();
};

TEST_CASE_FIXTURE(StoreWithTails, "a checkpoint returns once every tail is sealed and the journal is gone") {
  REQUIRE(write(2 * limits::seals_per_commit + 1));
  REQUIRE(has_journal());
  CHECK(checkpoint());
  CHECK(tail_count() == 0);
  CHECK_FALSE(has_journal());
  CHECK(checkpoint_failures.value() == failures_before);
}

TEST_CASE_FIXTURE(StoreWithTails, "a flush waits for the last lane even if the first has failed") {
  std::optional<Status> slow;
  std::optional<Status> failing;
  std::optional<Status> flushed;
  scope.spawn(keep_outcome(edit_on(Store::lane_count(1) - 1, [](Editor& /*editor*/) { return Status(ok); }), slow));
  const Job last_lane = queue.hold_back_last();
  const Key key = *Key::make("default", "bucket", "key");
  REQUIRE(store->lane_of(key) == 0);
  const Edit put = [&](Editor& editor) -> Status {
    TRY(editor.update(key, encode_tagged(Kind::object, ObjectWrite{.content = {"value", "text/plain"}}), {}));
    return ok;
  };
  engine.on_sync = [] { return MemoryEngine::Sync::fails_unwritten; };
  scope.spawn(keep_outcome(edit_on(0, put), failing));
  scope.spawn(keep_outcome(store->flush(queue), flushed));

  while (queue.run_next()) {
  }
  CHECK_FALSE(failing.value_or(ok));
  CHECK_FALSE(flushed.has_value());
  last_lane();
  while (queue.run_next()) {
  }
  CHECK(slow.has_value());
  CHECK_FALSE(flushed.value_or(ok));
}

TEST_CASE_FIXTURE(StoreWithTails, "a tail that cannot be sealed fails the checkpoint by name, and keeps its journal") {
  REQUIRE(write(8));
  set_damaged(7, true);
  const Status failed = checkpoint();
  REQUIRE_FALSE(failed);
  CHECK(failed.error().code == Errc::corrupt);
  CHECK(failed.error().message.find("\"7\"") != std::string::npos);
  CHECK(has_journal());
  CHECK(checkpoint_failures.value() == failures_before + 1);

  set_damaged(7, false);
  CHECK(checkpoint());
  CHECK_FALSE(has_journal());
  CHECK(store->read(day(7), {})->digest != 0);
}

TEST_CASE_FIXTURE(StoreWithTails, "a checkpoint fails while the journal cannot be written, and succeeds after") {
  engine.on_sync = [] { return MemoryEngine::Sync::fails_unwritten; };
  REQUIRE_FALSE(write(1));
  CHECK_FALSE(checkpoint());

  engine.on_sync = [] { return MemoryEngine::Sync::succeeds; };
  engine.recover();
  CHECK(checkpoint());
  CHECK(tail_count() == 0);
  CHECK_FALSE(has_journal());
}

TEST_CASE_FIXTURE(StoreWithTails, "a failed checkpoint that a lane began by itself is counted, and does not spin") {
  REQUIRE(write(2));
  set_damaged(1, true);
  const std::uint64_t digest = store->read(day(0), {})->digest;
  REQUIRE(finish(edit([&](Editor& editor) {
    CHECK_FALSE(*editor.drop(day(0), digest));  // The journal holds it back, so the lane begins a checkpoint.
    return Status(ok);
  })));
  for (int jobs = 0; queue.run_next(); ++jobs) REQUIRE(jobs < 10);
  CHECK(checkpoint_failures.value() == failures_before + 1);
  CHECK(has_journal());
}

}  // namespace
}  // namespace dendro
