// The routes behind `dendro backup` and `dendro restore`.
#include <array>

#include "formats/admin/operation_json.h"
#include "http/routes/route.h"
#include "service/admin/backups.h"

namespace dendro {
namespace {

Result<BackupSelection> selection_in(const Query& query) {
  constexpr std::array<std::string_view, 4> parameters{"bucket", "company", "table", "type"};
  TRY(query.allow_only(parameters));
  BackupSelection selection{{}, query.find_all("company"), query.find_all("table")};
  const std::string type(query.find("type").value_or(default_type));
  for (const std::string& bucket : query.find_all("bucket")) selection.buckets.push_back({type, bucket});
  return selection;
}

Task<Status> send_backup(Context& context) {
  CO_TRY_ASSIGN(const BackupSelection selection, selection_in(context.query));
  CO_TRY_ASSIGN(service::BackupFile file, co_await service::BackupFile::open(context.session, selection));
  context.exchange.begin(200, backup_type);
  if (context.exchange.request().method == "HEAD") co_return ok;
  while (true) {
    CO_TRY_ASSIGN(const std::string piece, co_await file.next());
    if (piece.empty()) co_return ok;
    CO_TRY(co_await context.exchange.write(piece));
  }
}

Task<Status> restore_backup(Context& context) {
  CO_TRY_ASSIGN(const OperationOptions options, take_operation_options(context.query));
  CO_TRY(Given::check(context.query, Spelling::parameter, operation_parameters(), {}));
  CO_TRY_ASSIGN(const service::Restored restored, co_await service::restore_backup(context.session, options));
  const RecordContents& written = restored.contents;
  co_return context.respond_json(200, [&](JsonWriter& json) {
    json.member("objects", written.objects)
        .member("readings", written.readings)
        .key("refusals")
        .array_of(written.refusals);
    write_outcome(json.key("notices").array_of(restored.notices).member("dry_run", options.dry_run),
                  restored.operation);
  });
}

}  // namespace

void add_backup_routes(Routes& routes) {
  routes.push_back({"GET", "/backup", Right::admin, send_backup, "Streams a backup"});
  routes.push_back({"POST",
                    "/restore",
                    Right::admin,
                    restore_backup,
                    "Checks a small backup, and restores it",
                    {.body = backup_type, .is_operation = true}});
}

}  // namespace dendro
