// Listings of keys and buckets, and queries of indexes.
#pragma once

#include "coordinator/quorum/scan.h"
#include "service/session.h"

namespace dendro::service {

// Makes a listing one of the terms from `low` to `high` in an index, which may also be "$key" or "$bucket".
Status aim_at_terms(ScanSpec& spec, std::string_view field, std::string_view low, std::string_view high);
// Keeps only the terms that contain a match. Call it after aim_at_terms().
Status filter_terms(ScanSpec& spec, std::string_view pattern);

// As Buckets::list(). The scan gives up once the client has gone, or `spec.abandoned` says so.
Task<Result<Scan>> list_keys(Session& session, ScanSpec spec);
// A page of the buckets that hold keys and that the caller may read.
Task<Result<std::vector<std::string>>> list_bucket_names(Session& session, const BucketRange& range);

}  // namespace dendro::service
