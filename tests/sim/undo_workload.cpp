#include "coordinator/cluster/expiry.h"
#include "coordinator/operations/operation_log.h"
#include "coordinator/operations/steps.h"
#include "coordinator/sensors/sensor_erase.h"
#include "coordinator/sensors/sensor_undo.h"
#include "storage/sensor/chunk.h"
#include "tests/sim/history.h"

namespace dendro::sim {
namespace {

constexpr const char* undoing_company = "undoing";
constexpr Nanos undoing_tick = 4 * nanos_per_hour;
constexpr std::size_t undoing_ticks = 12;

using HeldValues = std::map<Nanos, double>;

// What a client asks for. It asks again, under the same id, until it is told that it is done.
struct Order {
  enum class Kind : std::uint8_t { live, ingest, replace, erase, undo };
  Kind kind = Kind::live;
  OperationId id;
  HeldValues values;
  TimeSpan span;
  OperationId undone;
};

AuditHead head_of_order() { return {.action = "test", .reversal = {UndoMethod::By::steps}}; }

// A node that is cut off may go by a wrong clock, and the others would refuse its id.
Task<Result<OperationId>> open_order_at(Coordinator& coordinator) {
  CO_TRY(co_await agreed_time(coordinator));
  CO_TRY_ASSIGN(const OperationLog log, OperationLog::begin(coordinator, head_of_order(), {}, {}));
  co_return log.id();
}

Task<Status> undo_at(Coordinator& coordinator, OperationId id, OperationLog& log) {
  const BucketId bucket{std::string(sensors_type), undoing_company};
  for (int pass = 0; pass < 2; ++pass) {
    for (StepScan scan(coordinator, bucket, id);;) {
      CO_TRY_ASSIGN(const std::vector<StoredStep> steps, co_await scan.next());
      if (steps.empty()) break;
      for (const StoredStep& step : steps)
        CO_TRY(co_await undo_company_step(coordinator, bucket.name, step.bytes,
                                          pass == 0 ? UndoPass::put_back : UndoPass::take_out, log));
    }
  }
  co_return ok;
}

Task<Status> carry_out_at(Coordinator& coordinator, Order order) {
  CO_TRY_ASSIGN(OperationLog log, OperationLog::begin(coordinator, head_of_order(), {.id = order.id}, {}));
  const DaySelection days{undoing_company, {}, order.span};
  if (order.kind == Order::Kind::erase) co_return co_await erase_days(coordinator, days, &log);
  if (order.kind == Order::Kind::undo) co_return co_await undo_at(coordinator, order.undone, log);
  std::map<std::int32_t, Readings> by_day;
  for (const auto& [time, value] : order.values) by_day[day_of(time)].push_back(time, value, 0);
  std::vector<Delivery> deliveries;
  deliveries.reserve(by_day.size());
  for (const auto& [day, readings] : by_day) deliveries.push_back({{"S", "1"}, {}, 0, pack_chunk(readings)});
  const OnConflict on_conflict = order.kind == Order::Kind::replace ? OnConflict::replace : OnConflict::refuse;
  const Quorums quorums;
  CO_TRY(co_await Sensors(coordinator)
             .write(days.bucket, std::move(deliveries), quorums, on_conflict,
                    order.kind == Order::Kind::live ? nullptr : &log));
  co_return ok;
}

// Takes the readings as they come, so an instant with two values shows as a size that does not fit.
Task<Result<std::vector<Point>>> read_undoing_at(Coordinator& coordinator) {
  SensorQuery query{.company = undoing_company};
  auto opened = co_await Sensors(coordinator).query(std::move(query));
  std::vector<Point> points;
  if (!opened && opened.error().code == Errc::not_found) co_return points;
  CO_TRY_ASSIGN(const auto stream, std::move(opened));
  for (Readings readings;;) {
    CO_TRY_ASSIGN(const auto pieces, co_await stream->next());
    if (pieces.empty()) co_return points;
    for (const QueryPiece& piece : pieces) {
      CO_TRY(unpack_chunk(piece.chunk, readings));
      for (std::size_t i = 0; i < readings.size(); ++i) points.emplace_back(readings.times[i], readings.values[i]);
    }
  }
}

class UndoneReadings final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    if (std::exchange(busy_, true)) co_return co_await sleep(world_, 10ms);
    if (!order_) co_await choose_order();
    if (order_) co_await try_order();
    if (!order_) static_cast<void>(co_await check());
    busy_ = false;
  }

  Task<> audit() override {
    if (order_) co_await try_order();
    if (order_) co_return violation("a healthy cluster failed an operation");
    const bool checked = co_await check();
    if (!checked) violation("a healthy cluster failed a query");
  }

 private:
  struct Done {
    OperationId id;
    HeldValues before;
    HeldValues after;
  };

  Nanos any_time() { return first_day + static_cast<Nanos>(world_.below(undoing_ticks)) * undoing_tick; }

  Task<> choose_order() {
    const auto open = [](Node& node, std::size_t loop) { return open_order_at(node.coordinator(loop)); };
    const auto id = co_await cluster_.ask(cluster_.any_ready(), open);
    if (!id) co_return;
    const bool undoes = !done_.empty() && world_.one_in(3);
    Order order{undoes ? Order::Kind::undo : static_cast<Order::Kind>(world_.below(4)), *id};
    while (order.values.empty() || !world_.one_in(4)) order.values[any_time()] = static_cast<double>(++written_);
    order.span.from = any_time();
    order.span.to = order.span.from + static_cast<Nanos>(1 + world_.below(undoing_ticks / 2)) * undoing_tick;
    expected_ = held_;
    if (undoes) {
      order.undone = plan_undo();
    } else if (order.kind == Order::Kind::erase) {
      std::erase_if(expected_, [&](const auto& reading) { return order.span.contains(reading.first); });
    } else {
      for (const auto& [time, value] : order.values) {
        if (order.kind == Order::Kind::replace || !expected_.contains(time)) expected_[time] = value;
      }
    }
    order_ = std::move(order);
  }

  // An instant goes back to what it was, if it is still as the operation left it.
  OperationId plan_undo() {
    const auto chosen =
        done_.end() - 1 - static_cast<std::ptrdiff_t>(world_.below(std::min<std::size_t>(done_.size(), 3)));
    const Done undone = *chosen;
    done_.erase(chosen);
    const auto value_in = [](const HeldValues& values, Nanos time) {
      return values.contains(time) ? std::optional(values.at(time)) : std::nullopt;
    };
    for (std::size_t i = 0; i < undoing_ticks; ++i) {
      const Nanos time = first_day + static_cast<Nanos>(i) * undoing_tick;
      if (value_in(held_, time) != value_in(undone.after, time)) continue;
      expected_.erase(time);
      if (const auto old = value_in(undone.before, time)) expected_[time] = *old;
    }
    return undone.id;
  }

  Task<> try_order() {
    const auto carry_out = [order = *order_](Node& node, std::size_t loop) {
      return carry_out_at(node.coordinator(loop), order);
    };
    const Status done = co_await cluster_.ask(cluster_.any_ready(), carry_out);
    world_.trace("order {} of kind {}, on {} or {} to {}, undoing {}: {}", order_->id.text(),
                 static_cast<int>(order_->kind), describe(order_->values),
                 (order_->span.from - first_day) / undoing_tick, (order_->span.to - first_day) / undoing_tick,
                 order_->undone.text(), done ? "done" : done.error().message);
    Attempt().finish(done, world_.now(), verdict_);
    if (!done) co_return;
    if (order_->kind != Order::Kind::live) done_.push_back({order_->id, held_, expected_});
    held_ = expected_;
    order_.reset();
  }

  Task<bool> check() {
    const auto read = [](Node& node, std::size_t loop) { return read_undoing_at(node.coordinator(loop)); };
    const auto points = co_await cluster_.ask(cluster_.any_ready(), read);
    if (!points) co_return false;
    ++verdict_.reads;
    if (*points != std::vector<Point>(held_.begin(), held_.end()) && verdict_.violations.empty())
      violation("the readings are {}, and should be {}", describe(*points), describe(held_));
    co_return true;
  }

  static std::string describe(const auto& points) {
    std::string text;
    for (const auto& [time, value] : points) text += fmt::format("{}={} ", (time - first_day) / undoing_tick, value);
    return text;
  }

  bool busy_ = false;
  std::optional<Order> order_;
  HeldValues held_;
  HeldValues expected_;  // Once the order is done.
  std::vector<Done> done_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<Workload> undone_readings(Cluster& cluster) { return std::make_unique<UndoneReadings>(cluster); }

}  // namespace dendro::sim
