// Who may do what. Tokens and roles are part of the cluster document. Pure functions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/msgpack.h"

namespace dendro {

// Writing does not include reading, so that a logger's token is of no use for spying. Admin includes both.
enum class Right : std::uint8_t { none = 0, read = 1, write = 2, admin = 4 };

// Reading the cluster shows its state and none of its data. Admin on the cluster includes everything.
enum class Realm : std::uint8_t { cluster = 0, company = 1, bucket = 2, table = 3 };

// What a request touches. It does not own its names.
struct Resource {
  Realm realm = Realm::cluster;
  std::string_view type;  // Of a bucket.
  std::string_view name;

  static Resource cluster() { return {}; }
  static Resource company(std::string_view name) { return {Realm::company, {}, name}; }
  static Resource table(std::string_view name) { return {Realm::table, {}, name}; }
  // A bucket of a reserved type is the company or the table that it holds.
  static Resource bucket(std::string_view type, std::string_view name);
};

// For each field of a table that it names, a condition as the JSON of a query has it. A record must meet them all.
using GrantMatch = std::map<std::string, std::string>;

struct Grant {
  Realm realm = Realm::cluster;
  std::string type;                 // Of buckets. "*" is every type.
  std::string name;                 // "*" is all. In a bucket's or a table's, a last "*" stands for any ending.
  std::uint8_t rights = 0;          // Bits of Right.
  std::vector<std::string> groups;  // Of a table's fields. None means every field.
  GrantMatch match;                 // Of a table's records. Empty for every record.
  DENDRO_FIELDS(realm, type, name, rights, groups, since<2>(match))
  bool operator==(const Grant&) const = default;
};

struct Token {
  std::string hash;  // SHA-256 of the whole token, which is kept nowhere.
  std::string label;
  std::vector<Grant> grants;
  std::vector<std::string> roles;
  std::int64_t created = 0;  // Nanoseconds since 1970.
  std::optional<std::int64_t> expires;
  std::uint32_t rate = 0;  // Requests a second on each node. Zero takes the node's default.
  DENDRO_FIELDS(hash, label, grants, roles, created, expires, rate)
  bool operator==(const Token&) const = default;
};

struct AccessList {
  std::map<std::string, Token> tokens;  // By id.
  std::map<std::string, std::vector<Grant>> roles;
  DENDRO_FIELDS(tokens, roles)
  bool operator==(const AccessList&) const = default;
};

// The fields of a table that a caller may read, or write.
struct FieldGroups {
  bool all = false;
  std::vector<std::string> names;  // Sorted. Empty if `all`.
  DENDRO_FIELDS(all, names)
  bool operator==(const FieldGroups&) const = default;

  bool contains(std::string_view group) const;
};

// The part of a table on which a caller has one right: these fields of these records. By default, nothing.
struct TableReach {
  FieldGroups groups;
  std::vector<GrantMatch> matches;  // A record must meet one. They are sorted, and an empty one stands alone.
  DENDRO_FIELDS(groups, matches)
  bool operator==(const TableReach&) const = default;

  bool has_every_record() const { return !matches.empty() && matches.front().empty(); }
  // True only if it has all that `other` has. It compares conditions as they are spelt, so it may err towards false.
  bool covers(const TableReach& other) const;
};

// All that a caller may do to the records of a table.
struct TableScope {
  TableReach read;
  TableReach write;
  DENDRO_FIELDS(read, write)
  bool operator==(const TableScope&) const = default;

  bool covers(const TableScope& other) const { return read.covers(other.read) && write.covers(other.write); }
};

// All that one caller may do. By default, nothing.
class Permissions {
 public:
  Permissions() = default;
  // The token's own grants, and those of its roles.
  Permissions(const AccessList& list, const Token& token);
  static const Permissions& everything();

  // On a table, a right to some of its fields or records is enough: reach() tells which.
  bool allows(Right right, const Resource& resource) const;
  // As allows(), with an Errc::forbidden that names what is missing.
  Status require(Right right, const Resource& resource) const;
  bool allows_somewhere(Right right) const;
  // As allows(), but on a table the right must be to every record.
  bool allows_throughout(Right right, const Resource& resource) const;
  // The records that any grant gives, and the fields that the grants give for every one of those.
  TableReach reach(Right right, std::string_view table) const;
  TableScope scope(std::string_view table) const { return {reach(Right::read, table), reach(Right::write, table)}; }
  FieldGroups groups(Right right, std::string_view table) const { return reach(right, table).groups; }
  const std::vector<Grant>& grants() const { return grants_; }

 private:
  std::vector<Grant> grants_;
  bool everything_ = false;
};

std::string_view name_of(Right right);
std::string_view name_of(Realm realm);

// The names of the table's fields that some grant matches.
std::set<std::string> matched_fields(const AccessList& list, std::string_view table);

// Checks the limits, each grant, and that each token's roles exist.
Status check_access(const AccessList& list);
// Takes away every grant that names the company, and revokes each token that named it and no other company.
void forget_company(AccessList& list, std::string_view company);

}  // namespace dendro
