#pragma once

#include "coordinator/usage/quotas.h"
#include "formats/admin/usage_json.h"
#include "service/session.h"

namespace dendro::service {

// What companies, tables and buckets hold, and may hold.

// Of those that the caller may read: all, or one. One that holds nothing and has no quota is listed only if it is
// named.
Task<Result<std::vector<UsageReport>>> report_usage(Session& session, const std::optional<BucketId>& owner);
// It takes `admin` on the cluster, so that no customer can raise their own.
Task<Result<UsageReport>> change_quota(Session& session, const BucketId& owner, const QuotaChange& change);

}  // namespace dendro::service
