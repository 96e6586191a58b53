#include "coordinator/operations/steps.h"

#include "base/bytes.h"
#include "coordinator/operations/settings_step.h"
#include "coordinator/quorum/erase.h"
#include "ring/document/system_buckets.h"
#include "storage/object/object_value.h"

namespace dendro {
namespace {

constexpr int step_keys_tried = 8;

ScanSpec step_scan_of(const BucketId& bucket, std::optional<OperationId> id) {
  ScanSpec spec{.bucket = undo_bucket(bucket), .page_entries = limits::page_entries / 2, .ask = Ask::extract};
  if (id) {
    spec.from = id->key_start();
    spec.to = after_prefix(spec.from);
  }
  return spec;
}

Result<Key> with_random_end(Coordinator& coordinator, const BucketId& bucket, std::string name) {
  append_big_endian(name, coordinator.loop.random());
  return Key::make(bucket.type, bucket.name, name);
}

bool has_well_majority(Coordinator& coordinator, const Key& key) {
  const Replicas replicas = coordinator.peers.topology()->reading().replicas(key);
  const auto is_well = [&](NodeId node) { return coordinator.peers.well(node); };
  return std::cmp_greater_equal(std::count_if(replicas.begin(), replicas.end(), is_well), majority_of(replicas.size()));
}

// The new step sorts beside the old one.
Task<Status> replace_step(Coordinator& coordinator, const StoredStep& old, std::string bytes) {
  const std::string_view name = old.key.name();
  CO_TRY_ASSIGN(Key key, with_random_end(coordinator, {std::string(old.key.type()), std::string(old.key.bucket())},
                                         std::string(name.substr(0, name.size() - sizeof(std::uint64_t)))));
  const Quorums quorums;
  const Write write{.quorums = quorums, .frees_space = true};
  StoredStep step{std::move(key), std::move(bytes), old.expires};
  CO_TRY(co_await store_step(coordinator, std::move(step), write));
  CO_TRY(co_await erase_values(coordinator, std::span(&old.key, 1), quorums));
  co_return ok;
}

}  // namespace

Result<Key> new_step_key(Coordinator& coordinator, const BucketId& bucket, OperationId id) {
  std::string name = id.key_start();
  append_big_endian(name, ~static_cast<std::uint64_t>(coordinator.time()));
  for (int tried = 1;; ++tried) {
    TRY_ASSIGN(Key key, with_random_end(coordinator, undo_bucket(bucket), name));
    if (tried == step_keys_tried || has_well_majority(coordinator, key)) return key;
  }
}

Task<Status> store_step(Coordinator& coordinator, StoredStep step, Write write) {
  ObjectWrite object{.content = {.value = std::move(step.bytes)},
                     .tag = coordinator.loop.random(),
                     .modified = coordinator.time(),
                     .expires = step.expires};
  CO_TRY_ASSIGN(const std::string copy, copy_of_only_write(std::move(object)));
  co_return co_await write_back(coordinator, step.key, copy, write);
}

StepScan::StepScan(Coordinator& coordinator, const BucketId& bucket, std::optional<OperationId> id)
    : bucket_(undo_bucket(bucket)), scan_(coordinator, step_scan_of(bucket, id)) {}

Task<Result<std::vector<StoredStep>>> StepScan::next() {
  CO_TRY(check_bucket(bucket_.type, bucket_.name));
  std::vector<StoredStep> steps;
  while (steps.empty()) {
    CO_TRY_ASSIGN(const auto page, co_await scan_.next());
    if (page.empty()) break;
    for (const Found& found : page) {
      CO_TRY_ASSIGN(Object object, object_of_copy(found.bytes));
      if (!object.live()) continue;
      CO_TRY_ASSIGN(Key key, Key::make(bucket_.type, bucket_.name, found.name));
      steps.push_back(
          {std::move(key), std::move(object.siblings.front().content.value), object.siblings.front().expires});
    }
  }
  co_return steps;
}

Task<Status> erase_steps(Coordinator& coordinator, const BucketId& bucket, std::optional<OperationId> id) {
  ScanSpec spec = step_scan_of(bucket, id);
  if (check_bucket(spec.bucket.type, spec.bucket.name)) CO_TRY(co_await erase_scanned(coordinator, std::move(spec)));
  co_return ok;
}

Task<Status> rewrite_steps(Coordinator& coordinator, const BucketId& bucket, const StepRewrite& rewrite) {
  for (StepScan scan(coordinator, bucket, std::nullopt);;) {
    CO_TRY_ASSIGN(const auto steps, co_await scan.next());
    if (steps.empty()) co_return ok;
    for (const StoredStep& step : steps) {
      if (SettingsStep::is_in(step.bytes)) continue;
      CO_TRY_ASSIGN(std::string bytes, co_await offload(coordinator.loop, coordinator.workers, Pool::bulk,
                                                        [&] { return rewrite(step.bytes); }));
      if (bytes != step.bytes) CO_TRY(co_await replace_step(coordinator, step, std::move(bytes)));
    }
  }
}

}  // namespace dendro
