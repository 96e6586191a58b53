#include "tests/sim/orders.h"

#include "coordinator/operations/steps.h"
#include "coordinator/sensors/sensor_erase.h"
#include "coordinator/sensors/sensor_undo.h"
#include "storage/sensor/chunk.h"

namespace dendro::sim {
namespace {

AuditHead head_of_order() { return {.action = "test", .reversal = {UndoMethod::By::steps}}; }

Task<Result<OperationId>> open_order_at(Coordinator& coordinator) {
  CO_TRY_ASSIGN(const OperationOutcome opened, co_await OperationLog::open(coordinator, head_of_order()));
  if (!opened.id) co_return not_a_member();  // What it knows of the cluster then has no level.
  co_return *opened.id;
}

Task<Status> undo_at(Coordinator& coordinator, const std::string& name, OperationId id, OperationLog& log) {
  const BucketId bucket{std::string(sensors_type), name};
  for (int pass = 0; pass < 2; ++pass) {
    const auto undo = [&](std::string_view step) {
      return undo_company_step(coordinator, name, step, pass == 0 ? UndoPass::put_back : UndoPass::take_out, log);
    };
    CO_TRY(co_await for_each_step(coordinator, bucket, id, undo));
  }
  co_return ok;
}

Task<Status> carry_out_at(Coordinator& coordinator, std::string name, Order order) {
  const auto id = order.kind == Order::Kind::live ? std::nullopt : std::optional(order.id);
  CO_TRY_ASSIGN(OperationLog log, begin_order(coordinator, id));
  const DaySelection days{name, {}, order.span};
  if (order.kind == Order::Kind::erase) co_return co_await erase_days(coordinator, days, &log);
  if (order.kind == Order::Kind::undo) co_return co_await undo_at(coordinator, name, order.undone, log);
  std::map<std::int32_t, Readings> by_day;
  for (const auto& [time, value] : order.values) by_day[day_of(time)].push_back(time, value, 0);
  std::vector<Delivery> deliveries;
  deliveries.reserve(by_day.size());
  for (const auto& [day, readings] : by_day) {
    deliveries.push_back({{"S", "1"}, {}, 0, pack_chunk(readings)});
    if (order.kind == Order::Kind::replace_span) deliveries.back().replaces = common(order.span, span_of_day(day));
  }
  OnConflict on_conflict = order.kind == Order::Kind::replace ? OnConflict::replace : OnConflict::refuse;
  if (order.kind == Order::Kind::replace_span) on_conflict = OnConflict::correct;
  const Quorums quorums;
  if (order.kind == Order::Kind::live && order.values.size() == 1) {
    SingleReadings singles = Sensors(coordinator).single_readings(name);
    singles.add("S", "1", {order.values.begin()->first, order.values.begin()->second});
    singles.close();
    CO_TRY_ASSIGN(const std::vector<bool> doubted, co_await Sensors(coordinator).write_singles(singles, quorums));
    if (!doubted.front()) co_return ok;
  }
  CO_TRY(co_await Sensors(coordinator)
             .write(days.bucket, std::move(deliveries), quorums, on_conflict,
                    order.kind == Order::Kind::live ? nullptr : &log));
  co_return ok;
}

Task<Result<std::vector<Point>>> read_undoing_at(Coordinator& coordinator, std::string name) {
  SensorQuery query{.company = name};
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

}  // namespace

Result<OperationLog> begin_order(Coordinator& coordinator, std::optional<OperationId> id) {
  return OperationLog::begin(coordinator, head_of_order(), {.id = id}, {});
}

Task<Result<OperationId>> open_order(Cluster& cluster) {
  const auto open = [](Node& node, std::size_t loop) { return open_order_at(node.coordinator(loop)); };
  return cluster.ask(cluster.any_ready(), open);
}

Task<bool> reopen_if_refused(Cluster& cluster, OperationId& id, const Status& outcome) {
  if (outcome || !outcome.error().message.ends_with("open another")) co_return false;
  const auto opened = co_await open_order(cluster);
  if (opened) id = *opened;
  co_return static_cast<bool>(opened);
}

Task<Status> for_each_step(Coordinator& coordinator, BucketId bucket, OperationId id,
                           std::function<Task<Status>(std::string_view)> undo) {
  for (StepScan scan(coordinator, bucket, id);;) {
    CO_TRY_ASSIGN(const std::vector<StoredStep> steps, co_await scan.next());
    if (steps.empty()) co_return ok;
    for (const StoredStep& step : steps) CO_TRY(co_await undo(step.bytes));
  }
}

Task<Status> Operator::carry_out(Order order) const {
  const auto carry_out = [name = company_, order = std::move(order)](Node& node, std::size_t loop) {
    return carry_out_at(node.coordinator(loop), name, order);
  };
  return cluster_.ask(cluster_.any_ready(), carry_out);
}

Task<Result<std::vector<Point>>> Operator::readings() const {
  const auto read = [name = company_](Node& node, std::size_t loop) {
    return read_undoing_at(node.coordinator(loop), name);
  };
  return cluster_.ask(cluster_.any_ready(), read);
}

}  // namespace dendro::sim
