#include <algorithm>

#include "tests/sim/table_workload.h"

namespace dendro::sim {
namespace {

constexpr FieldId one_alias = first_field + 1;
constexpr FieldId many_aliases = first_field + 2;

// Each step takes a new alias through its life: new records race for it, a latecomer asks for it, and then its holder
// gives it up to an heir.
//
// Amid faults a race may have several winners, and a racer that fails may leave its claim in a winner's place. So only
// a healthy cluster must have exactly one winner, and an alias is followed no further once a write of it is in doubt.
class TableAliases final : public TableWorkload {
 public:
  explicit TableAliases(Cluster& cluster) : TableWorkload(cluster, "aliased") {}

 private:
  // One record's try for the alias.
  struct Bid {
    std::string id;
    Attempt taken;
    bool lost = false;  // It was told that another record has the alias.
    std::optional<Attempt> given_up;

    bool won() const { return taken.acknowledged != Duration::max(); }
    bool surely_holds() const { return won() && (!given_up || given_up->refused); }
    bool may_hold() const { return !taken.refused && !(given_up && given_up->acknowledged != Duration::max()); }
  };

  struct Contest {
    std::string name;
    FieldId field = 0;
    std::deque<Bid> bids;
    bool race_in_doubt = false;

    std::string alias() const { return text_value(name); }
  };

  std::vector<Field> fields() override {
    return {{.name = "one", .index = IndexState::filling, .alias = true},
            {.name = "many", .type = FieldType::set, .index = IndexState::filling, .alias = true}};
  }

  Task<> use_table() override {
    if (!world_.one_in(4)) co_return;  // A contest takes a dozen requests.
    Contest& contest = contests_.emplace_back();
    contest.name = std::to_string(contests_.size());
    contest.field = world_.one_in(2) ? one_alias : many_aliases;
    const std::size_t winners = co_await race(contest, healthy_ ? 3 : 1 + world_.below(3));
    co_await check(contest, false);
    if (contest.race_in_doubt || winners == 0) co_return;

    const Bid* const latecomer = co_await bid(contest);
    if (latecomer->won()) violation("{} got the alias {}, which another record has", latecomer->id, contest.name);
    if (!latecomer->lost || winners > 1 || world_.one_in(3)) co_return;

    Bid& holder = *std::ranges::find_if(contest.bids, &Bid::won);
    co_await give_up(contest, holder);
    co_await check(contest, false);
    if (holder.may_hold()) co_return;
    const Bid* const heir = co_await bid(contest);
    if (heir->lost) violation("{} was refused the alias {}, which no record has", heir->id, contest.name);
    co_await check(contest, false);
  }

  Task<> audit_table() override {
    for (const Contest& contest : contests_) co_await check(contest, true);
  }

  // Returns how many won.
  Task<std::size_t> race(Contest& contest, std::size_t racers) {
    TaskGroup<const Bid*> running(world_.scope);
    for (std::size_t racer = 0; racer < racers; ++racer) {
      running.start(bid(contest));
      co_await sleep(world_, world_.up_to(5ms));  // So that one racer meets another at any step.
    }
    std::size_t winners = 0;
    std::size_t losers = 0;
    while (running.running() > 0) {
      const Bid* const ended = co_await running.next();
      winners += ended->won() ? 1 : 0;
      losers += ended->lost ? 1 : 0;
    }
    contest.race_in_doubt = racers > 1 && winners + losers < racers;
    if (losers == racers || (healthy_ && winners != 1))
      violation("of {} records that raced for the alias {}, {} won and {} lost", racers, contest.name, winners, losers);
    co_return winners;
  }

  static FieldEdit edit_of(const Contest& contest, bool takes) {
    const std::string alias = contest.alias();
    if (contest.field == one_alias) return {one_alias, FieldEdit::Verb::assign, takes ? alias : ""};
    return {many_aliases, takes ? FieldEdit::Verb::add : FieldEdit::Verb::remove, collection_value({alias})};
  }

  Task<const Bid*> bid(Contest& contest) {
    Bid& made = contest.bids.emplace_back();
    made.id = fmt::format("{}-{}", contest.name, contest.bids.size());
    made.taken.begun = world_.now();
    const RecordChange change{made.id, RecordChange::Action::upsert, {edit_of(contest, true)}};
    const Status done = co_await change_record(change);
    world_.trace("alias bid {} since {} ns: {}", made.id, made.taken.begun.count(),
                 done ? "done" : done.error().message);
    made.taken.finish(done, world_.now(), verdict_);
    made.lost = !done && done.error().code == Errc::conflict;
    co_return &made;
  }

  Task<> give_up(const Contest& contest, Bid& holder) {
    RecordChange change{holder.id, RecordChange::Action::remove};
    if (world_.one_in(2)) change = {holder.id, RecordChange::Action::update, {edit_of(contest, false)}};
    Attempt& attempt = holder.given_up.emplace(Attempt{world_.now()});
    const Status done = co_await change_record(change);
    world_.trace("alias given up by {} since {} ns: {}", holder.id, attempt.begun.count(),
                 done ? "done" : done.error().message);
    attempt.finish(done, world_.now(), verdict_);
  }

  // No request about the alias is under way.
  Task<> check(const Contest& contest, bool must_succeed) {
    const Filter by_alias{contest.field, Test::any_of, {contest.alias()}};
    const auto found = co_await find(by_alias, must_succeed);
    const auto named = co_await resolve(contest.field, contest.alias(), must_succeed);
    for (const Bid& each : contest.bids) {
      if (found && (found->contains(each.id) ? !each.may_hold() : each.surely_holds()))
        violation("a query by the alias {} is wrong about {}", contest.name, each.id);
      if (named && *named == each.id && !each.may_hold())
        violation("the alias {} names {}, which does not have it", contest.name, each.id);
      if (named && !*named && each.surely_holds() && !contest.race_in_doubt)
        violation("the alias {} names no record, though {} has it", contest.name, each.id);
    }
  }

  std::deque<Contest> contests_;
};

}  // namespace

std::unique_ptr<Workload> table_aliases(Cluster& cluster) { return std::make_unique<TableAliases>(cluster); }

}  // namespace dendro::sim
