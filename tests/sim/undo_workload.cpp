#include "tests/sim/history.h"
#include "tests/sim/orders.h"

namespace dendro::sim {
namespace {

constexpr Nanos undoing_tick = 4 * nanos_per_hour;
constexpr std::size_t undoing_ticks = 12;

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
    for (int tries = 0; order_ && tries < 2; ++tries) co_await try_order();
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
    const auto id = co_await operator_.open();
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
    const Status done = co_await operator_.carry_out(*order_);
    world_.trace("order {} of kind {}, on {} or {} to {}, undoing {}: {}", order_->id.text(),
                 static_cast<int>(order_->kind), describe(order_->values),
                 (order_->span.from - first_day) / undoing_tick, (order_->span.to - first_day) / undoing_tick,
                 order_->undone.text(), done ? "done" : done.error().message);
    Attempt().finish(done, world_.now(), verdict_);
    const bool reopened = co_await reopen_if_refused(cluster_, order_->id, done);
    is_split_ = is_split_ || reopened;
    if (!done) co_return;
    if (!std::exchange(is_split_, false) && order_->kind != Order::Kind::live)
      done_.push_back({order_->id, held_, expected_});
    held_ = expected_;
    order_.reset();
  }

  Task<bool> check() {
    const auto points = co_await operator_.readings();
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

  Operator operator_{cluster_, "undoing"};
  bool busy_ = false;
  bool is_split_ = false;  // The order has had two ids.
  std::optional<Order> order_;
  HeldValues held_;
  HeldValues expected_;  // Once the order is done.
  std::vector<Done> done_;
  std::size_t written_ = 0;
};

class RacedRemovals final : public Checked {
 public:
  using Checked::Checked;

  // Writers start at about the same time as the operation's try.
  Task<> step() override {
    TaskGroup<bool> racers(world_.scope);
    if (!std::exchange(busy_, true)) racers.start(operate());
    for (std::size_t writers = 1 + world_.below(3); writers > 0; --writers) racers.start(write());
    while (racers.running() > 0) co_await racers.next();
  }

  Task<> audit() override {
    // With several wrong clocks, one node may refuse the id that another has just given out.
    const std::size_t tries_max = to_undo_.size() + (cluster_.one_clock_is_wrong_at_most ? 6 : 40);
    for (std::size_t tries = 0; tries < tries_max && (tries == 0 || !is_at_rest()); ++tries) co_await operate();
    if (!is_at_rest()) violation("a healthy cluster failed an operation");
  }

 private:
  static constexpr TimeSpan raced{first_day, first_day + nanos_per_day};

  Task<bool> write() {
    co_await sleep(world_, world_.up_to(world_.one_in(2) ? 3ms : 20ms));
    Order order;
    // Most are late, and some come one by one as a live logger's do.
    const bool is_late = !world_.one_in(3);
    while (order.values.empty() || (is_late && world_.one_in(2))) {
      const auto place = static_cast<Nanos>(++written_);
      order.values[raced.from + (is_late ? 0 : nanos_per_hour) + place] = static_cast<double>(place);
    }
    const Status done = co_await operator_.carry_out(order);
    Attempt().finish(done, world_.now(), verdict_);
    if (done) acknowledged_.merge(order.values);
    co_return true;
  }

  // Each removal is undone before the next begins.
  Task<bool> operate() {
    if (!order_) co_await choose_order();
    if (order_) co_await try_order();
    if (is_at_rest()) co_await check();
    busy_ = false;
    co_return true;
  }

  bool is_at_rest() const { return !order_ && to_undo_.empty(); }

  Task<> choose_order() {
    const auto id = co_await operator_.open();
    if (!id) co_return;
    const Order::Kind kind = world_.one_in(2) ? Order::Kind::erase : Order::Kind::replace_span;
    order_ = {.kind = kind, .id = *id, .values = {{raced.to - 1, 0}}, .span = raced};
    if (!to_undo_.empty()) order_ = {.kind = Order::Kind::undo, .id = *id, .undone = to_undo_.back()};
  }

  Task<> try_order() {
    const OperationId id = order_->id;
    const Status done = co_await operator_.carry_out(*order_);
    world_.trace("raced order {} of kind {}: {}", id.text(), static_cast<int>(order_->kind),
                 done ? "done" : done.error().message);
    if (order_->kind != Order::Kind::undo && std::ranges::count(to_undo_, id) == 0) to_undo_.push_back(id);
    static_cast<void>(co_await reopen_if_refused(cluster_, order_->id, done));
    if (!done) co_return;
    if (order_->kind == Order::Kind::undo) to_undo_.pop_back();
    order_.reset();
  }

  Task<> check() {
    const HeldValues expected = acknowledged_;
    const auto points = co_await operator_.readings();
    if (!points) co_return;
    ++verdict_.reads;
    for (const Point point : expected) {
      if (!std::ranges::binary_search(*points, point) && verdict_.violations.empty())
        violation("reading {} is lost, though every removal has been undone", point.second);
    }
  }

  Operator operator_{cluster_, "raced"};
  bool busy_ = false;
  std::optional<Order> order_;
  std::vector<OperationId> to_undo_;
  HeldValues acknowledged_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<Workload> raced_removals(Cluster& cluster) { return std::make_unique<RacedRemovals>(cluster); }

std::unique_ptr<Workload> undone_readings(Cluster& cluster) { return std::make_unique<UndoneReadings>(cluster); }

}  // namespace dendro::sim
