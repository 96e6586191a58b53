// The cluster document: members, ring and settings under one epoch. A majority agrees on each new one.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/msgpack.h"
#include "ring/document/access.h"
#include "ring/document/bucket_props.h"
#include "ring/document/quota.h"
#include "ring/document/schema.h"
#include "ring/key.h"

namespace dendro {

// Random, and kept in the node's database, so a node that lost its disk has a new one. Zero is no node.
enum class NodeId : std::uint64_t {};

enum class MemberState : std::uint8_t {
  joining = 0,  // Staged: takes data at the next rebalance, and has no vote until that is done.
  active = 1,
  leaving = 2,  // Staged: hands its data over at the next rebalance.
  removing = 3  // Staged, and dead: the next rebalance rebuilds its data from the other replicas.
};

struct Member {
  NodeId id{};
  std::string address;  // HOST:PORT. Empty until a founder first serves.
  std::string zone;     // Empty for none.
  MemberState state = MemberState::joining;
  NodeId replaces{};  // For a joining member: the one whose partitions it takes.
  DENDRO_FIELDS(id, address, zone, state, replaces)
  bool operator==(const Member&) const = default;
};

// All that decides where a key lives.
struct Ring {
  std::vector<NodeId> owners;               // One for each partition.
  std::map<NodeId, std::string> zones;      // Of the owners that have one.
  std::map<BucketId, std::uint8_t> n_vals;  // Of the buckets and types that have their own.
  DENDRO_FIELDS(owners, zones, n_vals)
  bool operator==(const Ring&) const = default;
};

// In both stages a write needs a quorum in the old ring and in the new.
enum class ChangeStage : std::uint8_t {
  copying = 0,   // Reads use the old ring, while the new replicas copy from it.
  switching = 1  // Reads use the new ring, while the old replicas learn to refuse them.
};

struct RingChange {
  Ring target;
  ChangeStage stage = ChangeStage::copying;
  DENDRO_FIELDS(target, stage)
  bool operator==(const RingChange&) const = default;
};

// Keeps what a shorter retention has hidden from being erased yet.
struct RetentionHold {
  std::int64_t until = 0;
  std::optional<std::int64_t> kept_from;  // The company's, before the change.
  std::uint64_t readings = 0;             // How many it hid.
  DENDRO_FIELDS(until, kept_from, readings)
  bool operator==(const RetentionHold&) const = default;
};

// How lines of line protocol name their series.
struct LineNaming {
  std::string serial_tag;                 // Its value is the serial. If empty, the line's whole name is.
  std::vector<std::string> channel_tags;  // With a serial tag, their values go before each field's name.
  DENDRO_FIELDS(serial_tag, channel_tags)
  bool operator==(const LineNaming&) const = default;
};

struct Company {
  std::string timezone;                   // Empty for UTC.
  std::int64_t retention = 0;             // In nanoseconds. Zero keeps everything.
  std::optional<std::int64_t> kept_from;  // The agreed UTC midnight before which readings have expired.
  std::vector<RetentionHold> holds;
  LineNaming naming;
  DENDRO_FIELDS(timezone, retention, kept_from, since<2>(holds), since<2>(naming))
  bool operator==(const Company&) const = default;
};

// A company or a table that has been dropped. Its data stays hidden where it is, for as long as it can be brought back.
struct Dropped {
  std::int64_t until = 0;  // Zero once it is being destroyed.
  std::uint64_t epoch = 0;
  std::uint64_t count = 0;  // Of its readings or records.
  std::optional<Company> company;
  AccessList taken;  // The tokens that the drop revoked or took grants from, and such roles, as they were.
  std::optional<Schema> table;
  DENDRO_FIELDS(until, epoch, count, company, taken, table)
  bool operator==(const Dropped&) const = default;
};

inline constexpr std::int64_t undo_for_default = std::chrono::nanoseconds(std::chrono::weeks(1)).count();

struct Document {
  std::uint64_t cluster = 0;
  std::uint64_t epoch = 0;
  // Replicas refuse requests made under any other fence. It becomes the epoch whenever placement changes.
  std::uint64_t fence = 0;
  // Every member has stored this epoch, so one that starts from an earlier one has had its disk turned back.
  std::uint64_t floor = 0;
  // No reaped sensor day had a greater generation, so a write to a day that no replica holds takes this one.
  std::uint32_t generation = 0;
  std::vector<Member> members;
  Ring ring;
  std::optional<RingChange> change;
  std::map<BucketId, BucketProps> buckets;  // Also each bucket type that has been created.
  std::map<std::string, Company> companies;
  AccessList access;
  std::map<std::string, Schema, std::less<>> tables;
  // No member writes or sends anything of a later format level. It rises only when every member can read that.
  Level level = first_level;
  std::map<BucketId, Quota> quotas;                                 // By owner.
  std::int64_t undo_for = undo_for_default;                         // In nanoseconds.
  std::map<std::string, std::string, std::less<>> company_buckets;  // Where that is not the company's own name.
  std::map<BucketId, Dropped> dropped;                              // By the bucket of its data.
  std::map<std::string, std::uint64_t> marks_changed;  // By a company's bucket: the epoch of the last change.
  std::vector<std::string> revoked_tokens;             // Their ids, in order. No restore brings them back.
  std::uint64_t purged = 0;  // The epoch of the last purge, after which each node rewrites its files.
  DENDRO_FIELDS(cluster, epoch, fence, floor, generation, members, ring, change, buckets, companies, access, tables,
                since<2>(level), since<2>(quotas), since<2>(undo_for), since<2>(company_buckets), since<2>(dropped),
                since<2>(marks_changed), since<2>(revoked_tokens), since<2>(purged))
  bool operator==(const Document&) const = default;

  // Null if there is none.
  const Member* find(NodeId id) const;
  Member* find(NodeId id);
  // True for the default type and those that have been created. Sensor data has a type of its own, which is neither.
  bool has_type(std::string_view type) const;
  // The name of the bucket that holds the company's readings.
  std::string company_bucket(std::string_view company) const;
  // The bucket that holds an owner's data now. Empty for a table that is not defined.
  std::optional<BucketId> bucket_of(const BucketId& owner) const;
  bool is_revoked(const std::string& token) const { return std::ranges::binary_search(revoked_tokens, token); }
  // Takes the token out of the list for good.
  void revoke(const std::string& token);
  // True for a member that an operator has declared dead, by removing or replacing it.
  bool given_up(NodeId id) const;
};

// What a node that has left or been removed is told.
Error not_a_member();

// What a feature of a later level asks before it writes anything: Errc::too_new while the cluster is below `needed`.
Status require_level(const Document& document, Level needed, std::string_view feature);

Status check_partition_count(std::uint32_t partitions);
// Checks what the rest of the code assumes of a document that came from a disk or a peer.
Status check_document(const Document& document);

}  // namespace dendro
