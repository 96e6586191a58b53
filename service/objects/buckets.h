// Buckets and bucket types as a whole.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>

#include "service/session.h"

namespace dendro::service {

// Authorises a call on a bucket of objects or data types, and checks its names. A type that does not exist is
// Errc::not_found with Cause::no_such_type. That includes the types of sensor data and of tables, so no such call can
// get past their own rules.
Result<Coordinator*> authorize_bucket(Session& session, Right right, std::string_view type, std::string_view bucket);
// The same for a caller with any right on the bucket. With it, a front end can refuse before it reads an upload.
Result<Coordinator*> find_bucket(Session& session, std::string_view type, std::string_view bucket);

// A write whose answer shows what is stored takes the right to read too.
inline Status authorize_showing(Session& session, const Key& key) {
  TRY(session.authorize(Right::read, Resource::bucket(key.type(), key.bucket())));
  return ok;
}

// Those that the caller has a part in.
Result<std::vector<std::string>> list_types(Session& session);
// Fails unless the type exists, and the caller may read the cluster or has some right to a bucket of the type.
Result<Coordinator*> authorize_type(Session& session, std::string_view type);

// In the next four, an empty name stands for the bucket type. The properties are Riak's, as JSON.
Result<Coordinator*> authorize_settings(Session& session, const BucketId& bucket);
Result<std::string> bucket_properties(Session& session, const BucketId& bucket);
// Why properties cannot be set, by their names.
using Objections = std::map<std::string, std::string>;
// Changes those that `changes`, an object, names; or none, if there are objections. A type is created if need be.
Task<Result<Objections>> set_properties(Session& session, const BucketId& bucket, const nlohmann::json& changes);
Task<Status> reset_properties(Session& session, const BucketId& bucket);

}  // namespace dendro::service
