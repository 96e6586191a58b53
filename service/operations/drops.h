#pragma once

#include "coordinator/operations/operation_log.h"
#include "service/session.h"

namespace dendro::service {

// Drops a company, a table or a bucket, with `admin` on it. With a purge, a company or a table that is gone already is
// no error as long as it is hidden. Errc::not_found otherwise.
Task<Result<OperationOutcome>> drop_owner(Session& session, const BucketId& owner, const OperationOptions& options);

}  // namespace dendro::service
