// The routes behind `dendro backup` and `dendro restore`.
#include <array>

#include "base/await.h"
#include "base/limits_http.h"
#include "formats/backup/archive.h"
#include "formats/text/json_writer.h"
#include "service/memory_share.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

Result<BackupSelection> selection_in(const Query& query) {
  constexpr std::array<std::string_view, 4> parameters{"bucket", "company", "table", "type"};
  TRY(query.allow_only(parameters));
  BackupSelection selection{{}, query.find_all("company"), query.find_all("table")};
  for (const std::string& company : selection.companies) TRY(check_sensor_name("company", company));
  for (const std::string& bucket : query.find_all("bucket")) {
    const std::string_view type = query.find("type").value_or(default_type);
    TRY(check_bucket(type, bucket));
    selection.buckets.push_back({std::string(type), bucket});
  }
  return selection;
}

Task<Status> send_backup(Context& context) {
  CO_TRY_ASSIGN(const BackupSelection selection, selection_in(context.query));
  const std::int64_t begun = context.loop.wall_clock();
  CO_TRY_ASSIGN(const auto stream, co_await context.backups.open(selection));
  CO_TRY_ASSIGN(auto records, co_await stream->next());
  context.exchange.begin(200, backup_type);
  if (context.exchange.request().method == "HEAD") co_return ok;

  BackupWriter writer;
  std::string bytes = writer.begin({begun, stream->settings()});
  CO_TRY(co_await context.exchange.write(bytes));
  while (!records.empty()) {
    bytes = co_await context.compute([&] { return writer.add(records); });
    CO_TRY(co_await context.exchange.write(bytes));
    CO_TRY_ASSIGN(records, co_await stream->next());
  }
  bytes = writer.end();
  co_return co_await context.exchange.write(bytes);
}

struct WholeBackup {
  BackupSettings settings;
  std::vector<BackupRecord> records;
  std::size_t content_bytes = 0;
};

Result<WholeBackup> read_whole(std::string_view file) {
  WholeBackup whole;
  BackupReader reader({[&](BackupHead head) {
                         whole.settings = std::move(head.settings);
                         return ok;
                       },
                       [&](std::vector<BackupRecord> records) -> Status {
                         if (reader.content_bytes() > limits::backup_block_bytes) {
                           return error(Errc::too_large,
                                        "the backup is too large for one request: use `dendro restore`");
                         }
                         for (BackupRecord& record : records) {
                           TRY(inspect_record(record));
                           whole.records.push_back(std::move(record));
                         }
                         return ok;
                       }});
  Status read = reader.feed(file);
  if (read) read = reader.finish();
  if (!read) return Error{read.error().code == Errc::corrupt ? Errc::invalid : read.error().code, read.error().message};
  whole.content_bytes = reader.content_bytes();
  return whole;
}

// It holds the body in memory, to check all of it first. The command sends a large backup as many small ones.
Task<Status> restore_backup(Context& context) {
  CO_TRY(context.query.allow_only({}));
  BufferShare share(context);
  std::string file;
  CO_TRY(co_await share.read_body(file, limits::backup_block_bytes, "a backup in one request"));
  CO_TRY_ASSIGN(WholeBackup whole, co_await context.compute([&] { return read_whole(file); }));
  CO_TRY(share.grow_to(whole.content_bytes));
  CO_TRY(co_await context.backups.restore_settings(whole.settings));
  const auto written = co_await context.backups.restore(std::move(whole.records));
  if (!written) {
    // Some of the records may have been written, so this is no refusal.
    const Errc code = written.error().code;
    co_return Error{code == Errc::unavailable ? Errc::unknown : code, written.error().message};
  }
  std::string refusals;
  for (const std::string& refusal : written->refusals) refusals += (refusals.empty() ? "" : ",") + json_string(refusal);
  context.exchange.respond(200, json_type,
                           fmt::format("{{\"objects\":{},\"readings\":{},\"refusals\":[{}]}}\n", written->objects,
                                       written->readings, refusals));
  co_return ok;
}

}  // namespace

void add_backup_routes(Routes& routes) {
  routes.push_back({"GET", "/backup", Right::admin, send_backup, "Streams a backup", {.query = true}});
  routes.push_back({"POST",
                    "/restore",
                    Right::admin,
                    restore_backup,
                    "Checks a small backup, and restores it",
                    {.body = backup_type}});
}

}  // namespace dendro
