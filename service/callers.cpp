#include "service/callers.h"

#include <algorithm>

#include "net/security/crypto.h"

namespace dendro {
namespace {

// A token is this, its id, an underscore, and random digits. The prefix lets a scanner find one that has leaked.
constexpr std::string_view token_prefix = "dendro_";
constexpr std::size_t id_bytes = 6;
constexpr std::size_t random_bytes = 24;

}  // namespace

MintedToken mint_token() {
  std::string id = random_hex(id_bytes);
  std::string text = fmt::format("{}{}_{}", token_prefix, id, random_hex(random_bytes));
  std::string hash = sha256(text);
  return {std::move(id), std::move(text), std::move(hash)};
}

bool Account::admit(std::uint32_t rate, Duration now) {
  constexpr Duration burst = std::chrono::seconds(1);
  for (Duration paid = paid_until_;;) {
    const Duration then = std::max(paid, now) + burst / rate;
    if (then > now + burst) return false;
    if (paid_until_.compare_exchange_weak(paid, then)) return true;
  }
}

std::shared_ptr<Account> Accounts::of(const std::string& id, const AccessList& list) {
  const std::lock_guard lock(mutex_);
  if (accounts_.size() > 2 * (list.tokens.size() + 1)) {
    std::erase_if(accounts_, [&](const auto& entry) {
      return entry.second.use_count() == 1 && !list.tokens.contains(entry.first);
    });
  }
  std::shared_ptr<Account>& account = accounts_[id];
  if (!account) account = std::make_shared<Account>(pools_);
  return account;
}

Callers::Callers(Tokens tokens, Accounts& accounts, std::span<const std::string> secrets, std::uint32_t default_rate)
    : tokens_(tokens), accounts_(accounts), default_rate_(default_rate) {
  auto account = accounts.of("", tokens.topology()->document().access);
  administrator_ =
      std::make_shared<Caller>(Caller{.permissions = Permissions::everything(), .account = std::move(account)});
  for (const std::string& secret : secrets) secret_hashes_.push_back(sha256(secret));
}

std::shared_ptr<const Caller> Callers::identify(std::string_view token) {
  if (secret_hashes_.empty()) return administrator_;
  if (token.empty()) {
    return stranger(
        "this node needs a token: send \"Authorization: Bearer TOKEN\", or give dendro --token or DENDRO_TOKEN");
  }
  const Document& document = tokens_.topology()->document();
  if (std::exchange(epoch_, document.epoch) != document.epoch) verified_.clear();
  auto known = verified_.find(token);
  if (known == verified_.end()) {
    auto caller = verify(token, document.access);
    if (!caller) return stranger("the token is not valid: it is mistyped, revoked, or another cluster's");
    known = verified_.emplace(token, std::move(caller)).first;
  }
  const auto& expires = known->second->expires;
  const std::optional<bool> expired = expires ? tokens_.has_passed(*expires) : false;
  if (!expired) return stranger("this node has yet to learn the time from another, and the token has an expiry", true);
  return *expired ? stranger("the token has expired") : known->second;
}

std::shared_ptr<const Caller> Callers::verify(std::string_view text, const AccessList& list) const {
  const std::string hash = sha256(text);
  const auto matches = [&](const std::string& stored) { return equal_secrets(stored, hash); };
  if (std::ranges::any_of(secret_hashes_, matches)) return administrator_;
  if (!text.starts_with(token_prefix)) return nullptr;
  const auto found = list.tokens.find(std::string(text.substr(token_prefix.size(), 2 * id_bytes)));
  if (found == list.tokens.end() || !matches(found->second.hash)) return nullptr;
  const auto& [id, token] = *found;
  return std::make_shared<Caller>(Caller{id,
                                         Permissions(list, token),
                                         token.expires,
                                         token.rate != 0 ? token.rate : default_rate_,
                                         accounts_.of(id, list),
                                         {}});
}

std::shared_ptr<const Caller> Callers::stranger(std::string_view refusal, bool for_now) const {
  return std::make_shared<Caller>(
      Caller{.account = administrator_->account, .refusal = refusal, .is_refused_for_now = for_now});
}

}  // namespace dendro
