#include "service/admin/backups.h"

#include "base/limits_service.h"
#include "coordinator/admin/saved_state.h"
#include "ring/placement/topology.h"
#include "service/admin/access.h"
#include "service/operations/operations.h"
#include "storage/sensor/series_key.h"

namespace dendro::service {
namespace {

// The records of a larger backup are unpacked twice: to check them, and block by block to write them.
constexpr std::size_t kept_backup_bytes = 2 * limits::backup_batch_bytes;

struct WholeBackup {
  BackupHead head;
  std::vector<BackupRecord> records;  // The first, up to kept_backup_bytes.
  std::size_t content_bytes = 0;
};

Result<WholeBackup> read_whole(std::string_view file) {
  WholeBackup whole;
  BackupReader reader({[&](BackupHead head) {
                         whole.head = std::move(head);
                         return ok;
                       },
                       [&](std::vector<BackupRecord> records) -> Status {
                         if (reader.content_bytes() > limits::backup_block_bytes) {
                           return error(Errc::too_large,
                                        "the backup is too large for one request: use `dendro restore`");
                         }
                         for (BackupRecord& record : records) {
                           TRY(inspect_record(record));
                           if (reader.content_bytes() <= kept_backup_bytes) whole.records.push_back(std::move(record));
                         }
                         return ok;
                       }});
  Status read = reader.feed(file);
  if (read) read = reader.finish();
  if (!read) return Error{read.error().code == Errc::corrupt ? Errc::invalid : read.error().code, read.error().message};
  whole.content_bytes = reader.content_bytes();
  return whole;
}

// Requires a file that has been checked.
Task<Result<RecordContents>> restore_by_blocks(Session& session, Backups& backups, std::string_view file,
                                               StepLog& log) {
  std::vector<BackupRecord> block;
  BackupReader reader({[](const BackupHead& /*head*/) { return ok; },
                       [&](std::vector<BackupRecord> records) {
                         block = std::move(records);
                         return ok;
                       }});
  const auto read_block = [&]() -> Status {
    while (block.empty() && !file.empty()) {
      const std::string_view piece = file.substr(0, reader.wanted());
      file.remove_prefix(piece.size());
      TRY(reader.feed(piece));
    }
    return ok;
  };
  RecordContents total;
  while (!file.empty()) {
    CO_TRY(co_await session.compute(read_block));
    std::vector<BackupRecord> records = std::exchange(block, {});
    CO_TRY_ASSIGN(RecordContents written, co_await backups.restore(std::move(records), log));
    total.objects += written.objects;
    total.readings += written.readings;
    std::ranges::move(written.refusals, std::back_inserter(total.refusals));
  }
  co_return total;
}

// An open node takes no tokens, and could not start again if it had any.
Task<Status> restore_tokens(Session& session, Coordinator& cluster, const BackupSettings& settings,
                            Restored& restored) {
  if (!check_takes_tokens(session)) {
    if (settings.access != AccessList())
      restored.notices.emplace_back(
          "The backup's tokens and roles are left out, as this cluster has no access control.");
    co_return ok;
  }
  CO_TRY_ASSIGN(const std::size_t added, co_await restore_access(cluster, settings));
  SettingChange change{"token restore", fmt::format("{} tokens and roles", added)};
  if (added > 0) co_await record_change(session, std::move(change), true);
  co_return ok;
}

}  // namespace

Task<Result<BackupFile>> BackupFile::open(Session& session, const BackupSelection& selection) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  for (const std::string& company : selection.companies) CO_TRY(check_sensor_name("company", company));
  for (const BucketId& bucket : selection.buckets) CO_TRY(check_bucket(bucket.type, bucket.name));
  CO_TRY(co_await session.take_turn());

  BackupFile file(session);
  file.head_.begun = session.time();
  CO_TRY_ASSIGN(file.stream_, co_await Backups(*cluster).open(selection));
  file.head_.settings = file.stream_->settings();
  // Records may hold whatever the cluster's level allows.
  file.head_.level = Vitals(*cluster).topology()->document().level;
  CO_TRY_ASSIGN(file.records_, co_await file.stream_->next());
  co_return std::move(file);
}

Task<Result<std::string>> BackupFile::next() {
  if (stage_ == Stage::ended) co_return std::string();
  if (stage_ == Stage::head) {
    stage_ = Stage::first_records;
    co_return writer_.begin(head_);
  }
  if (std::exchange(stage_, Stage::records) == Stage::records) {
    CO_TRY_ASSIGN(records_, co_await stream_->next());
  }
  if (!records_.empty()) co_return co_await session_.compute([&] { return writer_.add(records_); });
  stage_ = Stage::ended;
  co_return writer_.end();
}

Task<Result<Restored>> restore_backup(Session& session, const OperationOptions& options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  std::string file;
  CO_TRY(co_await session.read_all(file, limits::backup_block_bytes, "a backup in one request"));
  CO_TRY_ASSIGN(WholeBackup whole, co_await session.compute([&] { return read_whole(file); }));
  CO_TRY(require_level(Vitals(*cluster).topology()->document(), whole.head.level, "this backup"));
  CO_TRY(session.input().grow_for_work(whole.content_bytes));

  AuditHead head{.action = "restore", .reversal = {UndoMethod::By::steps}, .right = Right::admin, .of_cluster = true};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, {}, std::move(head), options));
  Restored restored;
  Backups backups(*cluster);
  if (!options.dry_run) {
    CO_TRY(co_await backups.restore_settings(whole.head.settings, log));
    CO_TRY(co_await restore_tokens(session, *cluster, whole.head.settings, restored));
  }
  Task<Result<RecordContents>> writing = whole.content_bytes <= kept_backup_bytes
                                             ? backups.restore(std::move(whole.records), log)
                                             : restore_by_blocks(session, backups, file, log);
  auto written = co_await writing;
  // Some of the records may have been written, so this is no refusal.
  if (!written && written.error().code == Errc::unavailable) co_return Error{Errc::unknown, written.error().message};
  CO_TRY_ASSIGN(restored.contents, std::move(written));
  restored.operation = log.outcome();
  co_return restored;
}

}  // namespace dendro::service
