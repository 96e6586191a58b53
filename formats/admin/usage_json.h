#pragma once

#include <span>

#include "coordinator/usage/quotas.h"
#include "formats/parameters.h"

namespace dendro {

// The parameters and the JSON of /usage and /quotas, for the node and for the commands.

struct UsageReport {
  BucketId owner;
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;
  std::uint64_t readings = 0;
  Quota quota;
  QuotaState state = QuotaState::within;
  std::uint64_t undo_bytes = 0;
};

std::span<const Parameter> usage_parameters();
std::span<const Parameter> quota_parameters();

// Both are empty if it names none. The first passes over other parameters.
Result<std::optional<BucketId>> owner_in(const Query& query, Spelling spelling);
Result<std::optional<BucketId>> parse_usage_owner(const Query& query, Spelling spelling);
Result<std::pair<BucketId, QuotaChange>> parse_quota_change(const Query& query, Spelling spelling);

std::string_view name_of(QuotaState state);
std::string json_of(const UsageReport& report);
std::string json_of(const std::vector<UsageReport>& reports);
// Takes either.
Result<std::vector<UsageReport>> parse_usage_reports(std::string_view json);

}  // namespace dendro
