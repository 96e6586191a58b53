#include "tests/sim/requests.h"

#include "coordinator/admin/admin.h"
#include "coordinator/objects/buckets.h"
#include "coordinator/objects/objects.h"
#include "coordinator/sensors/sensor_erase.h"
#include "coordinator/sensors/sensors.h"
#include "storage/kinds.h"
#include "storage/sensor/chunk.h"
#include "storage/store/layout.h"

namespace dendro::sim {
namespace {

Task<Result<Object>> get_at(Objects objects, Key key, Quorums quorums) { co_return co_await objects.get(key, quorums); }

Content content_of(std::string value) {
  Content content{std::move(value), "text/plain"};
  content.indexes.push_back({last_byte_index, std::string(1, content.value.back())});
  return content;
}

Task<Result<Object>> swap_at(Objects objects, Key key, std::multiset<std::string> expected,
                             std::optional<std::string> value, Quorums quorums) {
  const Condition unchanged = [&](const Object& object) {
    return values_of(object) == expected ? Status(ok) : error(Errc::conflict, "the key has changed");
  };
  if (!value) {
    CO_TRY_ASSIGN(Removal removal, co_await objects.remove(key, std::nullopt, quorums, &unchanged));
    co_return std::move(removal.before);
  }
  co_return co_await objects.put_if(key, content_of(std::move(*value)), unchanged, quorums);
}

Task<Result<std::vector<Found>>> list_at(Buckets buckets, ScanSpec spec) {
  Scan scan = buckets.list(std::move(spec));
  for (std::vector<Found> all;;) {
    CO_TRY_ASSIGN(const auto page, co_await scan.next());
    if (page.empty()) co_return all;
    all.insert(all.end(), page.begin(), page.end());
  }
}

Task<Result<std::uint64_t>> drop_at(Buckets buckets, std::string name) {
  const BucketId bucket{std::string(default_type), name};
  co_return co_await buckets.drop(bucket);
}

Task<Result<Object>> put_at(Objects objects, Key key, std::string value, std::optional<VersionVector> context,
                            Quorums quorums) {
  co_return co_await objects.put(key, content_of(std::move(value)), context, quorums);
}

Task<Result<std::vector<Status>>> put_all_at(Objects objects, std::vector<Client::Put> given, Quorums quorums) {
  std::vector<PlainPut> puts;
  puts.reserve(given.size());
  for (Client::Put& put : given) puts.push_back({put.key, content_of(std::move(put.value)), put.context});
  co_return co_await objects.put_all(std::move(puts), quorums);
}

Task<Result<Object>> get_first_at(Objects objects, std::vector<Key> keys, Quorums quorums) {
  auto found = co_await objects.get_small(keys, quorums);
  if (auto& object = found.front()) co_return std::move(*object);
  co_return co_await objects.get(keys.front(), quorums);
}

Task<Result<Object>> remove_at(Objects objects, Key key, std::optional<VersionVector> context, Quorums quorums) {
  CO_TRY_ASSIGN(Removal removal, co_await objects.remove(key, context, quorums));
  co_return std::move(removal.before);
}

Task<Result<WriteReport>> write_at(Sensors sensors, std::string serial, std::vector<Point> points,
                                   OnConflict on_conflict, Quorums quorums) {
  std::vector<Delivery> deliveries;
  std::vector<std::uint32_t> starts;
  for (std::uint32_t next = 0; next < points.size();) {
    starts.push_back(next);
    Readings readings;
    for (; next < points.size() && day_of(points[next].first) == day_of(points[starts.back()].first) &&
           readings.size() < limits::chunk_readings;
         ++next) {
      readings.push_back(points[next].first, points[next].second, 0);
    }
    deliveries.push_back({{serial, "1"}, {}, 0, pack_chunk(readings)});
  }
  const std::string name = company;
  if (SingleReadings singles = sensors.single_readings(name);
      points.size() == 1 && singles.add(serial, "1", {points.front().first, points.front().second})) {
    singles.close();
    CO_TRY_ASSIGN(const std::vector<bool> doubted, co_await sensors.write_singles(singles, quorums));
    if (!doubted.front()) co_return WriteReport{.stored = 1};
  }
  CO_TRY_ASSIGN(WriteReport report, co_await sensors.write(name, std::move(deliveries), quorums, on_conflict));
  for (Conflict& conflict : report.conflicts) conflict.reading += starts[conflict.delivery];
  co_return report;
}

Task<Status> erase_at(Coordinator& coordinator, std::string serial, TimeSpan span, Quorums quorums) {
  const DaySelection days{company, exact_filter({serial, "1"}), span, quorums};
  co_return co_await erase_days(coordinator, days, nullptr);
}

template <class Item>
Task<Result<std::vector<Item>>> all_of_stream(Task<Result<std::unique_ptr<SensorStream<Item>>>> opening,
                                              bool names_any) {
  auto opened = co_await opening;
  // The company is unknown while it has no readings.
  if (!opened && opened.error().code == Errc::not_found && !names_any) co_return std::vector<Item>();
  CO_TRY_ASSIGN(const auto stream, std::move(opened));
  for (std::vector<Item> all;;) {
    CO_TRY_ASSIGN(const auto items, co_await stream->next());
    if (items.empty()) co_return all;
    all.insert(all.end(), items.begin(), items.end());
  }
}

Task<Result<std::vector<SeriesInfo>>> series_at(Sensors sensors, Quorums quorums) {
  const SensorQuery query{.company = company, .quorums = quorums};
  co_return co_await all_of_stream(sensors.series(query), false);
}

Task<Result<std::vector<QueryPiece>>> latest_at(Sensors sensors, Quorums quorums) {
  const SensorQuery query{.company = company, .quorums = quorums};
  co_return co_await all_of_stream(sensors.latest(query), false);
}

Task<Result<std::vector<QueryPiece>>> query_at(Sensors sensors, SensorQuery query) {
  const SeriesFilter& filter = query.filter;
  const bool names_any =
      std::ranges::any_of(filter.serials, is_exact) || std::ranges::any_of(filter.channels, is_exact);
  co_return co_await all_of_stream(sensors.query(std::move(query)), names_any);
}

Task<Result<RingStatus>> status_at(Admin admin) { co_return co_await admin.status(); }

Task<Result<RebalancePlan>> rebalance_at(Admin admin, std::optional<std::uint32_t> partitions) {
  co_return co_await admin.rebalance(partitions, true);
}

Task<Status> stage_at(Admin admin, Departure how, std::string address, std::string replacement) {
  co_return co_await admin.stage(how, address, replacement);
}

Task<Status> edit_at(Admin admin, std::string name, std::function<void(BucketSettings&)> edit) {
  const BucketId bucket{std::string(default_type), name};
  std::function<Status(BucketSettings&)> checked = [&](BucketSettings& settings) {
    edit(settings);
    return Status(ok);
  };
  co_return co_await admin.edit_bucket(bucket, std::move(checked));
}

}  // namespace

Key key_in(std::string_view bucket, std::string_view name) { return *Key::make(default_type, bucket, name); }

std::multiset<std::string> values_of(const Object& object) {
  std::multiset<std::string> values;
  for (const Sibling& sibling : object.siblings) {
    if (!sibling.content.deleted) values.insert(sibling.content.value);
  }
  return values;
}

Task<Result<Object>> Client::get(Key key) const {
  return cluster_.ask(machine_, [key, quorums = quorums_](Node& node, std::size_t loop) {
    return get_at(Objects(node.coordinator(loop)), key, quorums);
  });
}

Task<Result<Object>> Client::put(Key key, std::string value, std::optional<VersionVector> context) const {
  return cluster_.ask(machine_, [key, value, context, quorums = quorums_](Node& node, std::size_t loop) {
    return put_at(Objects(node.coordinator(loop)), key, value, context, quorums);
  });
}

Task<Result<std::vector<Status>>> Client::put_all(std::vector<Put> puts) const {
  return cluster_.ask(machine_, [puts, quorums = quorums_](Node& node, std::size_t loop) {
    return put_all_at(Objects(node.coordinator(loop)), puts, quorums);
  });
}

Task<Result<Object>> Client::get_beside(Key key, Key other) const {
  return cluster_.ask(machine_, [keys = std::vector{key, other}, quorums = quorums_](Node& node, std::size_t loop) {
    return get_first_at(Objects(node.coordinator(loop)), keys, quorums);
  });
}

Task<Result<Object>> Client::remove(Key key, std::optional<VersionVector> context) const {
  return cluster_.ask(machine_, [key, context, quorums = quorums_](Node& node, std::size_t loop) {
    return remove_at(Objects(node.coordinator(loop)), key, context, quorums);
  });
}

Task<Result<Object>> Client::swap(Key key, std::multiset<std::string> expected,
                                  std::optional<std::string> value) const {
  return cluster_.ask(machine_, [key, expected, value, quorums = quorums_](Node& node, std::size_t loop) {
    return swap_at(Objects(node.coordinator(loop)), key, expected, value, quorums);
  });
}

Task<Result<std::vector<Found>>> Client::list(ScanSpec spec) const {
  spec.quorums = quorums_;
  return cluster_.ask(machine_,
                      [spec](Node& node, std::size_t loop) { return list_at(Buckets(node.coordinator(loop)), spec); });
}

Task<Result<std::uint64_t>> Client::drop(std::string bucket) const {
  return cluster_.ask(
      machine_, [bucket](Node& node, std::size_t loop) { return drop_at(Buckets(node.coordinator(loop)), bucket); });
}

Task<Result<WriteReport>> Client::write(std::string serial, std::vector<Point> points, OnConflict on_conflict) const {
  return cluster_.ask(machine_, [serial, points, on_conflict, quorums = quorums_](Node& node, std::size_t loop) {
    return write_at(Sensors(node.coordinator(loop)), serial, points, on_conflict, quorums);
  });
}

Task<Status> Client::erase(std::string serial, TimeSpan span) const {
  return cluster_.ask(machine_, [serial, span, quorums = quorums_](Node& node, std::size_t loop) {
    return erase_at(node.coordinator(loop), serial, span, quorums);
  });
}

Task<Result<std::vector<QueryPiece>>> Client::query(SensorQuery query) const {
  query.company = company;
  query.quorums = quorums_;
  return cluster_.ask(
      machine_, [query](Node& node, std::size_t loop) { return query_at(Sensors(node.coordinator(loop)), query); });
}

Task<Result<std::vector<SeriesInfo>>> Client::series() const {
  return cluster_.ask(machine_, [quorums = quorums_](Node& node, std::size_t loop) {
    return series_at(Sensors(node.coordinator(loop)), quorums);
  });
}

Task<Result<std::vector<QueryPiece>>> Client::latest() const {
  return cluster_.ask(machine_, [quorums = quorums_](Node& node, std::size_t loop) {
    return latest_at(Sensors(node.coordinator(loop)), quorums);
  });
}

Task<Result<std::map<std::string, std::vector<Point>>>> Client::readings(SeriesFilter filter) const {
  SensorQuery raw;
  raw.filter = std::move(filter);
  CO_TRY_ASSIGN(const auto pieces, co_await query(std::move(raw)));
  std::map<std::string, std::vector<Point>> points;
  Readings readings;
  for (const QueryPiece& piece : pieces) {
    CO_TRY(unpack_chunk(piece.chunk, readings));
    for (std::size_t i = 0; i < readings.size(); ++i)
      points[piece.series.serial].emplace_back(readings.times[i], readings.values[i]);
  }
  co_return points;
}

Task<Result<RingStatus>> Client::status() const {
  return cluster_.ask(machine_, [](Node& node, std::size_t loop) { return status_at(Admin(node.coordinator(loop))); });
}

Task<Result<RebalancePlan>> Client::rebalance(std::optional<std::uint32_t> partitions) const {
  return cluster_.ask(machine_, [partitions](Node& node, std::size_t loop) {
    return rebalance_at(Admin(node.coordinator(loop)), partitions);
  });
}

Task<Status> Client::stage(Departure how, std::string address, std::string replacement) const {
  return cluster_.ask(machine_, [=](Node& node, std::size_t loop) {
    return stage_at(Admin(node.coordinator(loop)), how, address, replacement);
  });
}

Task<Status> Client::edit_bucket(std::string bucket, std::function<void(BucketSettings&)> edit) const {
  return cluster_.ask(
      machine_, [=](Node& node, std::size_t loop) { return edit_at(Admin(node.coordinator(loop)), bucket, edit); });
}

Task<bool> settle_ring(Cluster& cluster, std::optional<std::uint32_t> partitions) {
  for (const Duration deadline = cluster.world.now() + 3min; cluster.world.now() < deadline;) {
    const Client client(cluster, cluster.any_ready());
    const auto plan = co_await client.rebalance(partitions);
    const auto active = [](const NodeStatus& node) { return node.member.state == MemberState::active; };
    if (plan && !plan->status.stage && plan->moves == 0 && plan->partitions_after == plan->status.partitions &&
        std::ranges::all_of(plan->status.nodes, active)) {
      co_return true;
    }
    co_await sleep(cluster.world, 300ms);
  }
  co_return false;
}

Document document_on(const Machine& machine) {
  return *decode<Document>(**machine.disk->get(layout::row_in(layout::meta, "document")), "document");
}

bool derived_rows_are_right(const Machine& machine) {
  std::map<std::string, std::string> stored;
  std::map<std::string, std::string> derived;
  for (const auto& [row, value] : *machine.disk->rows()) {
    if (row.front() == layout::indexes || row.front() == layout::expiries || row.front() == layout::tombstones)
      stored[row] = *value;
    if (row.front() != layout::heads) continue;
    const layout::Head head = *layout::decode_head(*value);
    const auto loaded = *load_value(head.kind, head.body);
    for (const auto& each : layout::derived_rows(*Key::from_bytes(row.substr(1)), head, *loaded))
      derived[each.key] = *each.value;
  }
  return stored == derived;
}

std::map<Key, std::uint64_t> digests_on(const Machine& machine) {
  std::map<Key, std::uint64_t> digests;
  for (const auto& [row, value] : *machine.disk->rows()) {
    if (row.front() == layout::heads) digests[*Key::from_bytes(row.substr(1))] = layout::decode_head(*value)->digest;
  }
  return digests;
}

}  // namespace dendro::sim
