#include <atomic>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "base/base64.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "http/object_headers.h"
#include "ring/key.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"
#include "tools/riak/riak_copier.h"

namespace dendro {
namespace {

constexpr int tries_per_key = 4;
constexpr std::uint32_t connections_max = 256;
constexpr std::size_t problems_shown = 100;

Result<Json> properties_in(const Result<Reply>& reply, const char* side) {
  TRY(reply);
  if (!reply->succeeded()) return error(reply->failure().code, "{}: {}", side, reply->failure().message);
  auto body = parse_json(reply->body);
  if (!body || !body->contains("props") || !(*body)["props"].is_object())
    return error(Errc::invalid, "{} does not answer as Riak does", side);
  return std::move((*body)["props"]);
}

// Those that decide what is stored and how safely, where the two sides differ.
Json properties_to_carry(const Json& theirs, const Json& ours, bool is_typed) {
  Json carried = Json::object();
  for (const char* name :
       {"n_val", "allow_mult", "last_write_wins", "datatype", "hll_precision", "write_once", "ttl"}) {
    if (theirs.contains(name) && !theirs[name].is_null() && theirs[name] != ours.value(name, Json()))
      carried[name] = theirs[name];
  }
  // Without a type, false is what Riak has when nobody chose, and it drops concurrent writes.
  if (!is_typed && theirs.value("allow_mult", Json()) == false) carried.erase("allow_mult");
  return carried;
}

Status put_properties(Client& client, const std::string& path, const Json& properties) {
  const std::string body = json_line({{"props", properties}});
  const auto stored = client.fetch({"PUT", path + "/props", {{"Content-Type", "application/json"}}, body});
  if (stored) return ok;
  return error(stored.error().code, "cannot set {} on {}: {}; --keep-props leaves the properties as they are",
               properties.dump(), path, stored.error().message);
}

// A stream is JSON objects back to back.
Result<std::vector<std::string>> list_source_keys(RiakSource& source, const std::string& path) {
  TRY_ASSIGN(Reply reply, source.get(path + "/keys?keys=stream&encoding=url", "application/json"));
  if (!reply.succeeded()) return error(Errc::invalid, "the source cannot list {}: {}", path, reply.failure().message);
  const bool encoded = reply.headers.find(name_encoding_header) == "url";
  std::vector<std::string> keys;
  try {
    for (std::istringstream objects(std::move(reply.body)); !(objects >> std::ws).eof();) {
      Json object;
      objects >> object;
      if (object.contains("error"))
        return error(Errc::unavailable, "the source's listing of {} failed: {}", path,
                     in_quotes(object.value("error", "")));
      if (!object.contains("keys")) continue;
      for (const Json& key : object["keys"])
        keys.push_back(encoded ? url_decode(key.get<std::string>()) : key.get<std::string>());
    }
  } catch (const Json::exception&) {
    return error(Errc::invalid, "the source's listing of {} is not JSON", path);
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

class ImportRiak final : public ClientCommand {
  Options own_options() override {
    return {{"SOURCE", &source_url_,
             "The server to copy from: http://HOST:PORT. $RIAK_USER may hold USER:PASSWORD for it", "", true},
            {"BUCKET", &buckets_, "The buckets to copy"},
            {"--bucket", &more_buckets_, "The same; may be repeated", "B"},
            type_option(type_),
            {"--keep-props", &keep_properties_, "Leave the properties of the type and the buckets here as they are"},
            {"--connections", &connections_, "How many keys to copy at once", "N"}};
  }

  Result<Exit> run_with(Client& client) override {
    buckets_.insert(buckets_.end(), more_buckets_.begin(), more_buckets_.end());
    if (buckets_.empty()) return wrong_usage("name the buckets to copy");
    if (connections_ < 1 || connections_ > connections_max)
      return wrong_usage(fmt::format("--connections must be from 1 to {}", connections_max));
    for (const std::string& bucket : buckets_) {
      if (const Status named = check_bucket(type_, bucket); !named) return wrong_usage(named.error().message);
    }
    auto source = make_source();
    if (!source) return wrong_usage(source.error().message);
    if (type_ != default_type && !keep_properties_) TRY(create_type(*source, client));
    for (const std::string& bucket : buckets_) {
      TRY_ASSIGN(const BucketCopy plan, prepare(*source, client, bucket));
      TRY_ASSIGN(const auto keys, list_source_keys(*source, plan.path));
      if (keys.empty()) remark(fmt::format("The source has no keys in {}.", in_quotes(bucket)));
      if (const Status copied = copy_all(plan, bucket, keys); !copied) {
        return error(copied.error().code, "the import stopped after {} keys, and can be run again: {}",
                     count_text(keys_), copied.error().message);
      }
    }
    TRY(print(json() ? json_line({{"keys", keys_}, {"values", values_}, {"rejected", rejected_}})
                     : fmt::format("Copied {} keys with {} values; {} could not be copied.\n", count_text(keys_),
                                   count_text(values_), count_text(rejected_))));
    return rejected_ == 0 ? Exit::done : Exit::some_rejected;
  }

  // It is never given this cluster's token.
  Result<RiakSource> make_source() const {
    TRY_ASSIGN(Client client, Client::make({source_url_}));
    const char* const user = std::getenv("RIAK_USER");
    return RiakSource{std::move(client), user == nullptr ? "" : "Basic " + encode_base64(user)};
  }

  Status create_type(RiakSource& source, Client& client) const {
    const std::string path = type_path(type_);
    TRY_ASSIGN(const Json theirs, properties_in(source.get(path + "/props"), "the source"));
    TRY_ASSIGN(const Reply ours, client.send({.target = path + "/props"}));
    return ours.status == 404
               ? put_properties(client, path, properties_to_carry(theirs, {{"n_val", limits::replicas_default}}, true))
               : ok;
  }

  Result<BucketCopy> prepare(RiakSource& source, Client& client, const std::string& bucket) const {
    const std::string path = bucket_path(type_, bucket);
    TRY_ASSIGN(const Json theirs, properties_in(source.get(path + "/props"), "the source"));
    TRY_ASSIGN(Json ours, properties_in(client.send({.target = path + "/props"}), "the cluster"));
    if (theirs.value("datatype", Json()) != ours.value("datatype", Json())) {
      return error(Errc::conflict, "the bucket type {} has another datatype here than at the source", in_quotes(type_));
    }
    for (const char* name : {"precommit", "postcommit", "search_index"}) {
      if (!theirs.value(name, Json()).empty())
        remark(fmt::format("{} has {} set, which Dendro does not run.", in_quotes(bucket), name));
    }
    if (const Json carried = properties_to_carry(theirs, ours, type_ != default_type);
        !carried.empty() && !keep_properties_) {
      TRY(put_properties(client, path, carried));
      remark(fmt::format("Set {} on {}.", carried.dump(), in_quotes(bucket)));
      ours.update(carried);
    }
    const bool latest_wins =
        ours["allow_mult"] == false || ours["last_write_wins"] == true || ours["write_once"] == true;
    return BucketCopy{path, ours.value("datatype", ""), !latest_wins, latest_wins || ours["allow_mult"].is_null()};
  }

  Status copy_all(const BucketCopy& plan, const std::string& bucket, const std::vector<std::string>& keys) {
    Progress progress("Copying " + printable(bucket));
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    Status outcome = ok;
    const auto work = [&](RiakSource source, Client target) {
      for (std::size_t index = next++; index < keys.size(); index = next++) {
        const auto copied = copy_with_retries(source, target, plan, keys[index]);
        const std::scoped_lock lock(mutex);
        progress.update(index + 1, keys.size(), "");
        if (copied) {
          keys_ += *copied > 0 ? 1 : 0;
          values_ += *copied;
        } else if (may_pass(copied.error())) {
          outcome = copied.error();
          next = keys.size();
        } else if (++rejected_ <= problems_shown) {
          remark(
              fmt::format("{}/{}: {}", printable(bucket), printable(keys[index]), printable(copied.error().message)));
        }
      }
    };
    std::vector<std::jthread> threads;
    while (threads.size() < std::min<std::size_t>(connections_, keys.size())) {
      TRY_ASSIGN(RiakSource source, make_source());
      TRY_ASSIGN(Client target, make_client({.first_node = threads.size()}));
      threads.emplace_back(work, std::move(source), std::move(target));
    }
    threads.clear();
    return outcome;
  }

  static bool may_pass(const Error& failure) {
    return failure.code == Errc::unavailable || failure.code == Errc::unknown;
  }

  static Result<std::size_t> copy_with_retries(RiakSource& source, Client& target, const BucketCopy& plan,
                                               const std::string& key) {
    for (int tries = 1;; ++tries) {
      auto copied = copy_riak_key(source, target, plan, key);
      if (copied || !may_pass(copied.error()) || tries == tries_per_key) return copied;
      std::this_thread::sleep_for(std::chrono::milliseconds(250) * (1 << tries));
    }
  }

  std::string source_url_;
  std::vector<std::string> buckets_;
  std::vector<std::string> more_buckets_;
  std::string type_{default_type};
  bool keep_properties_ = false;
  std::uint32_t connections_ = 32;
  std::uint64_t keys_ = 0;
  std::uint64_t values_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace

std::unique_ptr<Command> import_riak_command() { return std::make_unique<ImportRiak>(); }

}  // namespace dendro
