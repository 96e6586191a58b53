#include "coordinator/quorum/read.h"

#include <map>

#include "base/counters.h"
#include "coordinator/quorum/attempts.h"
#include "coordinator/quorum/round.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

using ReadRound = Round<ReadRequest>;

Error other_keys_answered() { return error(Errc::corrupt, "a node answered other keys than asked"); }

Task<Result<QuorumPlan>> plan_read(Shard& shard, std::span<const Key> keys, const Quorums& quorums,
                                   const Attempts& attempts) {
  const Items<std::uint64_t> points = points_of(keys);
  const std::span<const std::uint64_t> where(points.data(), points.size());
  co_return co_await plan_quorum(shard, keys.front().prefix(), where, quorums, Access::read, attempts);
}

// As Round::record, but a reply of the wrong length is a failure.
const Items<std::uint32_t>* record(ReadRound& round, ReadRound::Arrival& arrival) {
  for (const QuorumPlan::Target& target : round.plan().targets) {
    if (target.node == arrival.from && arrival.reply && arrival.reply->size() != target.keys.size()) {
      arrival.reply = other_keys_answered();
    }
  }
  return round.record(arrival);
}

Error failed_read(const Attempts& attempts, const Error& failure) {
  if (is_node_failure(failure)) counters::read_quorum_failures.add();
  return attempts.verdict(failure);
}

// What the replicas have said about one key.
struct Testimony {
  Key key;
  NodeId answerer{};
  std::uint64_t digest = 0;  // The answerer's.
  boost::container::small_vector<std::pair<NodeId, std::uint64_t>, 2> witnesses;

  bool disputed() const {
    return std::any_of(witnesses.begin(), witnesses.end(),
                       [&](const auto& witness) { return witness.second != digest; });
  }
};

// Keys to pull, by target and source.
using Pulls = std::map<std::pair<NodeId, NodeId>, std::vector<KeyDigest>>;

Task<Status> run_pulls(Shard& shard, Pulls pulls, std::uint64_t fence, bool urgent) {
  Status outcome = ok;
  for (auto& [nodes, entries] : pulls) {
    PullRequest request{nodes.second, std::move(entries), urgent};
    const auto pulled = co_await catch_up(shard, nodes.first, std::move(request), fence);
    if (!pulled) outcome = pulled.error();
  }
  co_return outcome;
}

class AgreedRead {
 public:
  AgreedRead(Coordinator& coordinator, QuorumPlan plan)
      : coordinator_(coordinator), round_(coordinator, std::move(plan)) {}

  // Adds to `shunned` the answerer of an attempt that failed, so that the next takes another.
  Task<Result<Items<ReadResult>>> read(std::span<const Key> keys, Inquiry inquiry, std::vector<NodeId>& shunned) {
    for (std::size_t key = 0; key < keys.size(); ++key) {
      testimonies_.push_back(
          {.key = keys[key], .answerer = choose_answerer(round_.plan().need_of(key).nodes, shunned)});
    }
    round_.send([&](const QuorumPlan::Target& target) {
      ReadRequest request;
      for (const std::uint32_t key : target.keys) {
        request.items.push_back({keys[key].bytes(), testimonies_[key].answerer == target.node ? inquiry : Inquiry{}});
      }
      return encode_message(request);
    });
    Items<ReadResult> results(keys.size());
    while (!round_.met() || !answered()) {
      if (!round_.outstanding()) co_return round_.failure();
      auto arrival = co_await round_.next();
      if (!take(arrival, &results) && answers_any(arrival.from)) {
        shunned.push_back(arrival.from);
        co_return arrival.reply.error();
      }
    }
    if (Pulls pulls = pulls_into_answerers(); !pulls.empty()) {
      const NodeId first_answerer = pulls.begin()->first.first;
      const Status settled = co_await settle(std::move(pulls), inquiry, results);
      if (!settled) shunned.push_back(first_answerer);
      CO_TRY(settled);
      settled_ = true;
    }
    for (std::size_t key = 0; key < keys.size(); ++key)
      results[key].disputed = results[key].disputed || testimonies_[key].disputed();
    co_return results;
  }

  // Hears the remaining replicas, and brings all that differ up to date.
  static Task<> repair(std::unique_ptr<AgreedRead> read) {
    while (read->round_.outstanding()) {
      auto arrival = co_await read->round_.next();
      read->take(arrival, nullptr);
    }
    Pulls outward;
    for (const Testimony& testimony : read->testimonies_) {
      for (const auto& [witness, digest] : testimony.witnesses) {
        if (digest != testimony.digest)
          outward[{witness, testimony.answerer}].push_back({testimony.key, testimony.digest});
      }
    }
    Coordinator& coordinator = read->coordinator_;
    if (read->settled_ || !outward.empty()) counters::read_repairs.add();
    if (outward.empty() || coordinator.read_repairs == limits::read_repairs) co_return;
    ++coordinator.read_repairs;
    // What fails here is left to anti-entropy.
    static_cast<void>(co_await run_pulls(coordinator, read->pulls_into_answerers(), read->fence(), false));
    static_cast<void>(co_await run_pulls(coordinator, std::move(outward), read->fence(), false));
    --coordinator.read_repairs;
  }

 private:
  std::uint64_t fence() const { return round_.plan().topology->fence(); }

  // The one that has failed least often, among those one that is well, and then this node itself, which saves sending
  // the answer.
  NodeId choose_answerer(const Replicas& replicas, const std::vector<NodeId>& shunned) const {
    const auto cost = [&](NodeId node) {
      return 4 * std::ranges::count(shunned, node) + (coordinator_.peers.well(node) ? 0 : 2) +
             (node == coordinator_.self() ? 0 : 1);
    };
    return *std::min_element(replicas.begin(), replicas.end(), [&](NodeId a, NodeId b) { return cost(a) < cost(b); });
  }

  bool answered() const {
    return std::all_of(testimonies_.begin(), testimonies_.end(),
                       [&](const Testimony& t) { return round_.heard(t.answerer); });
  }

  bool answers_any(NodeId node) const {
    return std::any_of(testimonies_.begin(), testimonies_.end(),
                       [&](const Testimony& t) { return t.answerer == node; });
  }

  // False if the node failed. `results` may be null once every answerer has been heard.
  bool take(ReadRound::Arrival& arrival, Items<ReadResult>* results) {
    const auto* const keys = record(round_, arrival);
    for (std::size_t i = 0; keys != nullptr && i < keys->size(); ++i) {
      Testimony& testimony = testimonies_[(*keys)[i]];
      ReadResult& result = (*arrival.reply)[i];
      if (testimony.answerer == arrival.from && results != nullptr) {
        testimony.digest = result.digest;
        (*results)[(*keys)[i]] = std::move(result);
      } else {
        testimony.witnesses.emplace_back(arrival.from, result.digest);
      }
    }
    return keys != nullptr;
  }

  Pulls pulls_into_answerers() const {
    Pulls pulls;
    for (const Testimony& testimony : testimonies_) {
      for (const auto& [witness, digest] : testimony.witnesses) {
        if (digest != testimony.digest && digest != 0)
          pulls[{testimony.answerer, witness}].push_back({testimony.key, digest});
      }
    }
    return pulls;
  }

  Task<Status> settle(Pulls pulls, Inquiry inquiry, Items<ReadResult>& results) {
    CO_TRY(co_await run_pulls(coordinator_, std::move(pulls), fence(), true));
    std::map<NodeId, std::vector<std::size_t>> disputed;
    for (std::size_t key = 0; key < testimonies_.size(); ++key) {
      if (testimonies_[key].disputed()) disputed[testimonies_[key].answerer].push_back(key);
    }
    for (const auto& [answerer, keys] : disputed) {
      ReadRequest request;
      for (const std::size_t key : keys) request.items.push_back({testimonies_[key].key.bytes(), inquiry});
      CO_TRY_ASSIGN(auto again, co_await call(coordinator_, answerer, request, fence()));
      if (again.size() != keys.size()) co_return other_keys_answered();
      for (std::size_t i = 0; i < keys.size(); ++i) {
        testimonies_[keys[i]].digest = again[i].digest;
        results[keys[i]] = std::move(again[i]);
        results[keys[i]].disputed = true;
      }
    }
    co_return ok;
  }

  Coordinator& coordinator_;
  ReadRound round_;
  Items<Testimony> testimonies_;
  bool settled_ = false;  // An answerer had to catch up first.
};

// Sends each replica the message that `encoded` makes for its keys, and gives `take` each reply with those keys, until
// a quorum has answered.
template <class Message, class Encoded, class Take>
Task<Status> poll_quorum(Shard& shard, std::string_view bucket, std::span<const std::uint64_t> points,
                         const Quorums& quorums, const Encoded& encoded, const Take& take) {
  for (Attempts attempts(shard);;) {
    CO_TRY_ASSIGN(QuorumPlan plan, co_await plan_quorum(shard, bucket, points, quorums, Access::read, attempts));
    Round<Message> round(shard, std::move(plan));
    round.send([&](const QuorumPlan::Target& target) { return encoded(target.keys); });
    while (!round.met() && round.outstanding()) {
      auto arrival = co_await round.next();
      if (const auto* const keys = round.record(arrival)) CO_TRY(take(*keys, *arrival.reply));
    }
    if (round.met()) co_return ok;
    const bool again = co_await attempts.again(round.failure());
    if (!again) co_return failed_read(attempts, round.failure());
  }
}

}  // namespace

Task<Result<Items<ReadResult>>> read_agreed(Coordinator& coordinator, std::span<const Key> keys, Inquiry inquiry,
                                            const Quorums& quorums) {
  if (inquiry.now == 0) inquiry.now = coordinator.time();
  std::vector<NodeId> shunned;
  for (Attempts attempts(coordinator);;) {
    CO_TRY_ASSIGN(QuorumPlan plan, co_await plan_read(coordinator, keys, quorums, attempts));
    auto read = std::make_unique<AgreedRead>(coordinator, std::move(plan));
    auto results = co_await read->read(keys, inquiry, shunned);
    if (results) {
      coordinator.scope.spawn(AgreedRead::repair(std::move(read)));
      co_return results;
    }
    const bool again = co_await attempts.again(results.error());
    if (!again) co_return failed_read(attempts, results.error());
  }
}

Task<Status> ask_quorum(Shard& shard, std::span<const Key> keys, std::span<const std::string> questions,
                        const Quorums& quorums, const std::function<void(std::uint32_t key, ReadResult answer)>& take,
                        Ask ask) {
  const auto encoded = [&](const Items<std::uint32_t>& theirs) {
    ReadRequest request;
    for (const std::uint32_t key : theirs) request.items.push_back({keys[key].bytes(), {ask, questions[key], {}}});
    return encode_message(request);
  };
  const auto take_all = [&](const Items<std::uint32_t>& theirs, Items<ReadResult>& results) -> Status {
    if (results.size() != theirs.size()) return other_keys_answered();
    for (std::size_t i = 0; i < theirs.size(); ++i) take(theirs[i], std::move(results[i]));
    return ok;
  };
  const Items<std::uint64_t> points = points_of(keys);
  const std::span<const std::uint64_t> where(points.data(), points.size());
  co_return co_await poll_quorum<ReadRequest>(shard, keys.front().prefix(), where, quorums, encoded, take_all);
}

Task<Result<std::vector<bool>>> screen(Shard& shard, const ChangeList& changes, const Quorums& quorums) {
  std::vector<bool> doubted(changes.size());
  const auto encoded = [&](const Items<std::uint32_t>& theirs) {
    std::string some;
    return encode_message(ScreenRequest{changes.select(theirs, some)});
  };
  const auto take = [&](const Items<std::uint32_t>& theirs, const std::vector<std::uint32_t>& indexes) -> Status {
    for (const std::uint32_t index : indexes) {
      if (index >= theirs.size()) return other_keys_answered();
      doubted[theirs[index]] = true;
    }
    return ok;
  };
  CO_TRY(co_await poll_quorum<ScreenRequest>(shard, changes.bucket(), changes.points(), quorums, encoded, take));
  co_return doubted;
}

}  // namespace dendro
