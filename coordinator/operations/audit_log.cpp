#include "coordinator/operations/audit_log.h"

#include "base/bytes.h"
#include "coordinator/quorum/write.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

ScanSpec audit_scan_of(const AuditRange& range) {
  ScanSpec spec{.bucket = audit_bucket(), .ask = Ask::extract};
  spec.from = range.before ? after_prefix(range.before->key_start()) : std::string();
  spec.to = OperationId::end_of_keys_since(range.since);
  if (!range.owner) return spec;
  const std::string term = audit_term(*range.owner);
  spec.index = index_name(audit_owner_field);
  spec.from = index_place(term, spec.from);
  spec.to = index_place(term, spec.to);
  return spec;
}

}  // namespace

Task<Status> write_audit(Coordinator& coordinator, Key key, std::string copy) {
  const Quorums whoever_is_up{.sloppy = true};
  const Write write{.quorums = whoever_is_up, .frees_space = true};
  co_return co_await write_back(coordinator, key, copy, write);
}

AuditScan::AuditScan(Coordinator& coordinator, const AuditRange& range) : scan_(coordinator, audit_scan_of(range)) {}

AuditScan::AuditScan(Coordinator& coordinator, OperationId id)
    : scan_(coordinator, {.bucket = audit_bucket(),
                          .ask = Ask::extract,
                          .from = id.key_start(),
                          .to = id.key_start() + std::string(limits::key_name_bytes / 2, '\xff')}) {}

Task<Result<std::vector<AuditEntry>>> AuditScan::next() {
  std::vector<AuditEntry> entries;
  while (entries.empty()) {
    CO_TRY_ASSIGN(const auto page, co_await scan_.next());
    if (page.empty()) break;
    for (const Found& found : page) {
      CO_TRY_ASSIGN(const Record record, record_of_copy(found.bytes));
      if (!record.exists()) continue;
      CO_TRY_ASSIGN(entries.emplace_back(), AuditEntry::parse(found.name, found.bytes));
    }
  }
  co_return entries;
}

Task<Result<std::vector<AuditEntry>>> entries_of(Coordinator& coordinator, OperationId id) {
  std::vector<AuditEntry> all;
  for (AuditScan scan(coordinator, id);;) {
    CO_TRY_ASSIGN(auto entries, co_await scan.next());
    if (entries.empty()) co_return all;
    std::ranges::move(entries, std::back_inserter(all));
  }
}

}  // namespace dendro
