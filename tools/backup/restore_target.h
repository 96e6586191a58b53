// What the cluster already holds where a restore is to write.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "coordinator/admin/backups.h"
#include "net/client/client.h"

namespace dendro {

// The zone of each company that has readings or settings.
Result<std::map<std::string, std::string>> fetch_company_zones(Client& client);
Result<bool> has_bucket_type(Client& client, const std::string& type);
// Whether the cluster knows the company in any way, if only from a grant or a quota.
Result<bool> knows_company(Client& client, const std::string& company);

// What a company, a table or a bucket holds.
struct Occupancy {
  bool has_settings = false;  // Of its own.
  std::string foreign_key;    // The name of the first key that was not expected. Empty if all were.
};
// Reads its keys until one is not `expected`.
Result<Occupancy> fetch_occupancy(Client& client, const BucketId& bucket,
                                  const std::function<bool(std::string_view name)>& expected);

}  // namespace dendro
