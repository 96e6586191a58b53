#include "formats/admin/usage_json.h"

#include "coordinator/tables/definitions.h"
#include "formats/admin/node_reply.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::size_t owner_parameter_count = 4;
constexpr std::array<Parameter, 8> quota_settings{{
    {"company", "COMPANY", "A company"},
    {"table", "TABLE", "A table"},
    {"bucket", "BUCKET", "A bucket"},
    {"type", "TYPE", "That bucket's type"},
    {"bytes", "SIZE|off", "The most that it may hold, in one copy and before compression, such as 10GiB"},
    {"series", "N|off", "The most series of a company"},
    {"records", "N|off", "The most records of a table"},
    {"keys", "N|off", "The most keys of a bucket"},
}};
constexpr std::array<std::string_view, 3> quota_state_names{"ok", "near", "reached"};
constexpr std::uint64_t quota_max = std::uint64_t{1} << 56U;

// Zero could be meant as "nothing" or as "no limit", so it is neither.
template <std::optional<std::uint64_t> (*parse)(std::string_view)>
std::optional<std::uint64_t> limit_in(std::string_view text) {
  if (text == "off") return 0;
  const auto limit = parse(text);
  return limit > 0U && limit <= quota_max ? limit : std::nullopt;
}

Json usage_as_json(const UsageReport& report) {
  const Realm realm = Resource::bucket(report.owner.type, report.owner.name).realm;
  const std::string items(items_of(report.owner));
  const auto limit = [](std::uint64_t most) { return most == 0 ? Json() : Json(most); };
  Json json{{"kind", name_of(realm)}, {"name", report.owner.name}};
  if (realm == Realm::bucket) json["type"] = report.owner.type;
  json["bytes"] = report.bytes;
  json["undo_bytes"] = report.undo_bytes;
  json[items] = report.items;
  if (realm == Realm::company) json["readings"] = report.readings;
  json["quota"] = {{"bytes", limit(report.quota.bytes)}, {items, limit(report.quota.items)}};
  json["state"] = name_of(report.state);
  return json;
}

UsageReport usage_in_json(const Json& json) {
  const std::string kind = json.at("kind");
  const std::string type(kind == "company" ? sensors_type : tables_type);
  UsageReport report{.owner = {json.value("type", type), json.at("name")}, .bytes = json.at("bytes")};
  const std::string items(items_of(report.owner));
  const auto limit = [&](const std::string& name) {
    const Json& most = json.at("quota").at(name);
    return most.is_null() ? 0 : most.get<std::uint64_t>();
  };
  report.items = json.at(items);
  report.readings = json.value("readings", std::uint64_t{0});
  report.undo_bytes = json.value("undo_bytes", std::uint64_t{0});
  report.quota = {limit("bytes"), limit(items)};
  report.state = state_of({report.bytes, report.items}, report.quota);
  return report;
}

}  // namespace

Result<std::optional<BucketId>> owner_in(const Query& query, Spelling spelling) {
  const auto company = query.find("company");
  const auto table = query.find("table");
  const auto bucket = query.find("bucket");
  const auto type = query.find("type");
  if ((company ? 1 : 0) + (table ? 1 : 0) + (bucket ? 1 : 0) > 1) {
    return error(Errc::invalid, "give only one of {}, {} and {}", spell(spelling, "company"), spell(spelling, "table"),
                 spell(spelling, "bucket"));
  }
  if (type && !bucket)
    return error(Errc::invalid, "{} goes with {}", spell(spelling, "type"), spell(spelling, "bucket"));
  if (!company && !table && !bucket) return std::optional<BucketId>();
  const BucketId owner{std::string(company ? sensors_type
                                   : table ? tables_type
                                           : type.value_or(default_type)),
                       std::string(company ? *company : table.value_or(bucket.value_or("")))};
  TRY(owner.type == sensors_type  ? check_sensor_name("company", owner.name)
      : owner.type == tables_type ? check_table_name(owner.name)
                                  : check_bucket(owner.type, owner.name));
  return std::optional(owner);
}

std::span<const Parameter> usage_parameters() { return std::span(quota_settings).first(owner_parameter_count); }

std::span<const Parameter> quota_parameters() { return quota_settings; }

Result<std::optional<BucketId>> parse_usage_owner(const Query& query, Spelling spelling) {
  TRY(Given::check(query, spelling, usage_parameters(), {}));
  return owner_in(query, spelling);
}

Result<std::pair<BucketId, QuotaChange>> parse_quota_change(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, quota_settings, {}));
  TRY_ASSIGN(const auto owner, owner_in(query, spelling));
  if (!owner) {
    return error(Errc::invalid, "give {}, {} or {}", spell(spelling, "company"), spell(spelling, "table"),
                 spell(spelling, "bucket"));
  }
  const std::string_view items = items_of(*owner);
  for (const std::string_view other : {"series", "records", "keys"}) {
    if (other != items && query.find(other))
      return error(Errc::invalid, "{} has no {}: give {}", describe_owner(*owner), other, spell(spelling, items));
  }
  QuotaChange change;
  TRY(given.read("bytes", change.bytes, limit_in<size_in>, "off, or a size such as 500MB or 10GiB"));
  TRY(given.read(items, change.items, limit_in<parse_unsigned>, "off, or a number from 1"));
  if (change.bytes || change.items) return std::pair(*owner, change);
  return error(Errc::invalid, "give {}, {} or both", spell(spelling, "bytes"), spell(spelling, items));
}

std::string_view name_of(QuotaState state) { return quota_state_names.at(static_cast<std::size_t>(state)); }

std::string json_of(const UsageReport& report) { return json_line(usage_as_json(report)); }

std::string json_of(const std::vector<UsageReport>& reports) {
  Json list = Json::array();
  for (const UsageReport& report : reports) list.push_back(usage_as_json(report));
  return json_line(list);
}

Result<std::vector<UsageReport>> parse_usage_reports(std::string_view json) {
  return read_reply(
      json, +[](const Json& reply) {
        std::vector<UsageReport> reports;
        for (const Json& each : reply.is_array() ? reply : Json::array({reply})) reports.push_back(usage_in_json(each));
        return reports;
      });
}

}  // namespace dendro
