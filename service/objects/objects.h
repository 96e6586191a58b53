// Objects, one at a time.
#pragma once

#include "coordinator/objects/objects.h"
#include "service/objects/conditions.h"
#include "service/objects/content.h"
#include "service/session.h"

namespace dendro::service {

// What a write or a deletion builds on.
struct Basis {
  std::optional<VersionVector> context;
  Conditions conditions;
  bool only_adds = false;  // The service sets it for a caller who may not read, and so not replace.
};

struct ObjectPut {
  NewContent content;
  Basis basis;
  bool returns_object = false;  // Takes the right to read too, as the object may have other siblings.
};

struct Deletion {
  bool was_live = false;
  std::optional<VersionVector> tombstone;
};

// The context of the deletion that an object is, if it is one that is still known.
inline std::optional<VersionVector> tombstone_of(const Object& object) {
  return object.live() || object.siblings.empty() ? std::nullopt : std::optional(object.clock);
}

// These are as the methods of Objects, in buckets of a type that exists. A put returns the object only if asked to.
Task<Result<Object>> get_object(Session& session, Key key, CallOptions options);
Task<Result<Object>> put_object(Session& session, Key key, ObjectPut write, CallOptions options);
Task<Result<Deletion>> delete_object(Session& session, Key key, Basis basis, CallOptions options);

// The replicas of a key, in order of preference: the partition by which each has it, and its address.
Result<std::vector<std::pair<std::size_t, std::string>>> preference_list(Session& session, const Key& key);

}  // namespace dendro::service
