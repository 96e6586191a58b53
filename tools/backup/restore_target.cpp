#include "tools/backup/restore_target.h"

#include "coordinator/admin/saved_state.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "tools/backup/backup_file.h"

namespace dendro {
namespace {

Result<bool> is_found(Client& client, std::string target) {
  TRY_ASSIGN(const Reply reply, client.send({.target = std::move(target)}));
  if (reply.succeeded() || reply.status == 404) return reply.succeeded();
  return reply.failure();
}

}  // namespace

Result<std::map<std::string, std::string>> fetch_company_zones(Client& client) {
  TRY_ASSIGN(const std::string reply, client.fetch({.target = "/companies"}));
  Json companies = Json::parse(reply, nullptr, false);
  const Error foreign = error(Errc::corrupt, "the list of companies is not Dendro's");
  if (!companies.is_array()) return foreign;
  std::map<std::string, std::string> zones;
  for (Json& company : companies) {
    if (!company.is_object() || !company["company"].is_string() || !company["timezone"].is_string()) return foreign;
    zones[company["company"].get<std::string>()] = company["timezone"].get<std::string>();
  }
  return zones;
}

Result<bool> has_bucket_type(Client& client, const std::string& type) {
  if (type == default_type || type == sensors_type || type == tables_type) return true;
  return is_found(client, fmt::format("/types/{}/props", url_encode(type)));
}

Result<bool> knows_company(Client& client, const std::string& company) {
  return is_found(client, fmt::format("/sensors/{}/readings?from=0&to=0", url_encode(company)));
}

// A backup is the one listing that all three kinds have, and it tells their own settings from inherited ones.
Result<Occupancy> fetch_occupancy(Client& client, const BucketId& bucket,
                                  const std::function<bool(std::string_view name)>& expected) {
  Query query;
  query.add(kind_of(bucket), own_name_of(bucket));
  if (kind_of(bucket) == "bucket") query.add("type", bucket.type);
  Occupancy found;
  const auto note_head = [&](const BackupHead& head) -> Status {
    const BackupSettings& settings = head.settings;
    found.has_settings = settings.buckets.contains(bucket) || !settings.companies.empty() || !settings.tables.empty();
    return ok;
  };
  const auto note_records = [&](const std::vector<BackupRecord>& records) -> Status {
    for (const BackupRecord& record : records) {
      if (is_saved_entry(record.key) || expected(record.key.name())) continue;
      found.foreign_key = record.key.name();
      return error(Errc::conflict, "one key is enough");
    }
    return ok;
  };
  BackupReader reader({note_head, note_records});
  const auto reply =
      client.send({.target = "/backup" + query.encoded()}, [&](std::string_view piece) { return reader.feed(piece); });
  if (!found.foreign_key.empty() || (reply && reply->status == 404)) return found;
  if (!reply) return reply.error();
  if (!reply->succeeded()) return reply->failure();
  TRY(reader.finish());
  return found;
}

}  // namespace dendro
