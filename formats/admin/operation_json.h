// The parameters and the JSON of operations and of the audit log, for the node and for the commands.
#pragma once

#include <span>

#include "coordinator/operations/audit_log.h"
#include "coordinator/operations/operation_log.h"
#include "formats/parameters.h"
#include "formats/text/json_writer.h"

namespace dendro {

inline constexpr std::string_view operation_header = "X-Dendro-Operation";

std::span<const Parameter> operation_parameters();
// Takes those out of the query.
Result<OperationOptions> take_operation_options(Query& query);
Result<OperationId> parse_operation_id(std::string_view text);

// The members "operation", "undo_until" and "erased", which counts what was replaced too.
void write_outcome(JsonWriter& json, const OperationOutcome& outcome);

struct AuditRequest {
  AuditRange range;
  std::size_t limit = 0;
};
std::span<const Parameter> audit_parameters();
// `zone` is the setting of the company that it names, if any.
Result<AuditRequest> parse_audit_request(const Query& query, Spelling spelling, std::int64_t now,
                                         std::string_view zone = {});
std::string audit_json(const std::vector<AuditEntry>& entries);

std::span<const Parameter> settings_parameters();
// Empty if it is not given.
Result<std::optional<std::int64_t>> parse_undo_for(const Query& query, Spelling spelling);
// Such as "7d" or "90s".
std::string duration_text(std::int64_t length);

}  // namespace dendro
