// Counters, sets, maps, sketches and lists.
#pragma once

#include "coordinator/objects/datatypes.h"
#include "service/session.h"

namespace dendro::service {

// What the values of a bucket are.
struct DatatypeKind {
  DataType type = DataType::counter;
  std::uint8_t hll_precision = 0;
};

// Errc::forbidden for a bucket that has no data type, as in Riak.
Result<DatatypeKind> datatype_of(Session& session, const Key& key);
// A bucket of the default type has no data type, and holds Riak's older counters. Errc::conflict unless it takes them.
Status check_takes_counters(Session& session, const Key& key);

// Whether the operation takes items off a list, and so shows them.
bool pops(const Operation& operation);

// These are as the methods of Datatypes. Each is Errc::conflict unless the bucket holds values of `type`.
Task<Result<std::optional<Contents>>> get_datatype(Session& session, Key key, DataType type,
                                                   std::optional<ItemRange> range, CallOptions options);
// An update that pops, or wants the contents, takes the right to read too.
Task<Result<DatatypeOutcome>> update_datatype(Session& session, Key key, DataType type, DatatypeUpdate update,
                                              CallOptions options);

}  // namespace dendro::service
