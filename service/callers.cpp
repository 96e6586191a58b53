#include "service/callers.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "formats/url.h"
#include "net/security/crypto.h"

namespace dendro {
namespace {

// A token is this, its id, an underscore, and random digits. The prefix lets a scanner find one that has leaked.
constexpr std::string_view token_prefix = "dendro_";
constexpr std::size_t id_bytes = 6;
constexpr std::size_t random_bytes = 24;

// `decoded` holds the result if it is not in the request as it is.
std::string_view token_in(const MessageHead& request, std::string& decoded) {
  const auto header = request.headers.find("Authorization");
  if (!header) {
    // Some clients of InfluxDB 1 can send a password only in the URL.
    const std::string_view target = request.target;
    if (!target.starts_with("/write?") && !target.starts_with("/query?")) return {};
    return decoded = Query(target.substr(target.find('?') + 1)).find("p").value_or("");
  }
  const std::string_view scheme = header->substr(0, header->find(' '));
  const std::string_view text = header->substr(std::min(header->find_first_not_of(' ', scheme.size()), header->size()));
  if (equals_ignoring_case(scheme, "Bearer") || equals_ignoring_case(scheme, "Token")) return text;
  if (!equals_ignoring_case(scheme, "Basic")) return {};
  decoded = decode_base64(text).value_or("");
  const std::size_t colon = decoded.find(':');
  return colon == std::string::npos ? std::string_view() : std::string_view(decoded).substr(colon + 1);
}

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

std::shared_ptr<const Caller> Callers::identify(const MessageHead& request, const Loop& loop) {
  if (secret_hashes_.empty()) return administrator_;
  std::string decoded;
  const std::string_view text = token_in(request, decoded);
  if (text.empty()) {
    return stranger(
        "this node needs a token: send \"Authorization: Bearer TOKEN\", or give dendro --token or DENDRO_TOKEN");
  }
  const Document& document = tokens_.topology()->document();
  if (std::exchange(epoch_, document.epoch) != document.epoch) verified_.clear();
  auto known = verified_.find(text);
  if (known == verified_.end()) {
    auto caller = verify(text, document.access);
    if (!caller) return stranger("the token is not valid: it is mistyped, revoked, or another cluster's");
    known = verified_.emplace(text, std::move(caller)).first;
  }
  const auto& expires = known->second->expires;
  return expires && loop.wall_clock() >= *expires ? stranger("the token has expired") : known->second;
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

std::shared_ptr<const Caller> Callers::stranger(std::string_view refusal) const {
  return std::make_shared<Caller>(Caller{.account = administrator_->account, .refusal = refusal});
}

}  // namespace dendro
