// Who sent a request, and how much of the node they may have.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "base/runtime.h"
#include "coordinator/admin/tokens.h"

namespace dendro {

struct MintedToken {
  std::string id;
  std::string text;  // What its holder sends.
  std::string hash;
};
MintedToken mint_token();

// What one token is using of a node. Any loop may use it. Its jobs take turns with those of other accounts.
class Account final : public Workers {
 public:
  explicit Account(Workers& pools) : pools_(pools) {}

  void run(Pool pool, Job job) override { pools_.run_for(this, pool, std::move(job)); }
  // Counts a request, unless that would make more than `rate` a second. A second's worth may come at once.
  bool admit(std::uint32_t rate, Duration now);

  std::atomic<std::size_t> buffered_bytes = 0;

 private:
  Workers& pools_;
  std::atomic<Duration> paid_until_{};
};

// A node's accounts, by the id of their token. Any loop may use it.
class Accounts {
 public:
  explicit Accounts(Workers& pools) : pools_(pools) {}
  std::shared_ptr<Account> of(const std::string& id, const AccessList& list);

 private:
  Workers& pools_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Account>> accounts_;
};

struct Caller {
  std::string id;  // Of the token. Empty for the secret, on an open node, and for a stranger.
  Permissions permissions;
  std::optional<std::int64_t> expires;
  std::uint32_t rate = 0;
  std::shared_ptr<Account> account;
  std::string_view refusal;         // Set for a stranger: why their request has no valid token.
  bool is_refused_for_now = false;  // Another node, or this one later, may take the token.
};

// Tells who sent a request, on one loop.
class Callers {
 public:
  // With no secrets, everybody may do everything. `default_rate` is for tokens that have none; zero is no limit.
  Callers(Tokens tokens, Accounts& accounts, std::span<const std::string> secrets, std::uint32_t default_rate);

  // `token` is empty if the request has none. Never null: see Caller::refusal.
  std::shared_ptr<const Caller> identify(std::string_view token);

 private:
  std::shared_ptr<const Caller> verify(std::string_view text, const AccessList& list) const;
  std::shared_ptr<const Caller> stranger(std::string_view refusal, bool for_now = false) const;

  Tokens tokens_;
  Accounts& accounts_;
  std::vector<std::string> secret_hashes_;
  std::uint32_t default_rate_;
  std::shared_ptr<const Caller> administrator_;
  // The tokens that have been verified under this epoch, so that a request needs no SHA-256.
  std::uint64_t epoch_ = 0;
  std::unordered_map<std::string, std::shared_ptr<const Caller>, StringHash, std::equal_to<>> verified_;
};

}  // namespace dendro
