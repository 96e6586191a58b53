#pragma once

#include <mutex>

#include "coordinator/operations/operation_log.h"
#include "net/client/client.h"

namespace dendro {

// Makes one operation of a command's requests, and of their repeats. Any thread may call it.
class ClientOperation {
 public:
  // `action` is as the audit log names it.
  ClientOperation(std::string action, OperationOptions options) : action_(std::move(action)), options_(options) {}

  // Asks for an id. False if the cluster has no operations yet, as some node is to be upgraded.
  Result<bool> open(Client& client);
  // Opens it if that has not been done. The request's target may have a query.
  Result<Reply> send(Client& client, ClientRequest request);
  Result<std::string> fetch(Client& client, ClientRequest request);

  void count_erased(std::uint64_t count);
  bool dry_run() const { return options_.dry_run; }
  OperationOutcome outcome() const;
  // Tells the user how to undo it, if that can be done.
  void remark_on_undo() const;

 private:
  Status open_if_due(Client& client);

  const std::string action_;
  const OperationOptions options_;
  mutable std::mutex mutex_;
  std::optional<std::chrono::steady_clock::time_point> opened_;
  std::vector<OperationId> ids_;  // More than one if it has gone on for long, as when it reads from a pipe.
  std::int64_t undo_until_ = 0;
  std::uint64_t erased_ = 0;
};

// `until` is a time in UTC, as a node writes it.
void remark_on_undo(std::string_view id, std::string_view until);

}  // namespace dendro
