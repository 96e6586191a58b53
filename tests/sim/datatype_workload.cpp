#include "tests/sim/datatype_requests.h"
#include "tests/sim/history.h"

namespace dendro::sim {
namespace {

// Something that was added under the text of its index, and the attempts to take it away.
struct Element {
  Attempt added;
  std::vector<std::size_t> removals;
};

// A map whose every operation adds one to a counter and its own number to two sets, from one of which members are
// removed; and a list, which is pushed and popped. Members are long, so that both come to have parts.
class MapAndList final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    const std::uint64_t choice = world_.below(8);
    auto task = choice < 3 ? add() : choice == 3 ? remove() : choice < 6 ? push() : choice == 6 ? pop() : read(false);
    co_await task;
  }

  Task<> audit() override { return read(true); }

 private:
  static std::string text_of(std::size_t index) { return std::to_string(index) + std::string(200, '.'); }

  Task<Result<DatatypeOutcome>> attempt(Key key, Operation operation, std::function<Attempt&()> record) {
    record().begun = world_.now();
    auto outcome = co_await operate(cluster_, cluster_.any_ready(), key, std::move(operation));
    world_.trace("{} since {} ns: {}", key.name(), record().begun.count(), outcome ? "done" : outcome.error().message);
    record().finish(outcome, world_.now(), verdict_);
    co_return outcome;
  }

  Task<> add() {
    const std::size_t index = members_.size();
    members_.emplace_back();
    Operation operation{{{Verb::increment, counter_, {"1"}},
                         {Verb::add, all_, {std::to_string(index)}},
                         {Verb::add, some_, {text_of(index)}}}};
    auto request = attempt(map_, std::move(operation), [this, index]() -> Attempt& { return members_[index].added; });
    static_cast<void>(co_await request);
  }

  Task<> remove() {
    if (members_.empty()) co_return;
    const std::size_t member = world_.below(members_.size());
    const std::size_t index = removals_.size();
    const bool surely_there = members_[member].added.done_before(world_.now());
    members_[member].removals.push_back(index);
    removals_.emplace_back();
    Operation operation{{{Verb::remove, some_, {text_of(member)}}}};
    auto request = attempt(map_, std::move(operation), [this, index]() -> Attempt& { return removals_[index]; });
    const auto outcome = co_await request;
    if (!outcome && outcome.error().code == Errc::not_found && surely_there && members_[member].removals.size() == 1) {
      violation("a removal did not find the member {}", member);
    }
  }

  Task<> push() {
    const std::size_t index = items_.size();
    items_.emplace_back();
    Operation operation{{{Verb::push_back, std::string(root_node), {text_of(index)}}}};
    auto request = attempt(list_, std::move(operation), [this, index]() -> Attempt& { return items_[index].added; });
    static_cast<void>(co_await request);
  }

  Task<> pop() {
    const std::size_t index = removals_.size();
    pops_.push_back(index);
    removals_.emplace_back();
    Operation operation{{{.verb = Verb::pop_front, .start = 1}}};
    auto request = attempt(list_, std::move(operation), [this, index]() -> Attempt& { return removals_[index]; });
    const auto outcome = co_await request;
    if (outcome || removals_[index].refused) std::erase(pops_, index);
    if (!outcome || outcome->popped.empty()) co_return;
    Element& item = items_.at(std::stoul(outcome->popped.front()));
    if (is_gone(item, removals_[index].begun)) violation("an item was popped after its pop was acknowledged");
    item.removals.push_back(index);
  }

  bool is_gone(const Element& member, Duration by) const {
    return std::ranges::any_of(member.removals,
                               [&](std::size_t removal) { return removals_[removal].done_before(by); });
  }

  // Returns how many are missing without a known removal.
  std::size_t check(const std::vector<Element>& members, const std::set<std::size_t>& shown, Duration begun) {
    std::size_t missing = 0;
    for (std::size_t index = 0; index < members.size(); ++index) {
      const Element& member = members[index];
      if (shown.contains(index) && (member.added.refused || is_gone(member, begun)))
        violation("{} was refused or removed, but shows", index);
      const bool may_be_gone =
          std::ranges::any_of(member.removals, [&](std::size_t removal) { return !removals_[removal].refused; });
      missing += !shown.contains(index) && member.added.done_before(begun) && !may_be_gone ? 1 : 0;
    }
    return missing;
  }

  void check_map(const std::map<std::string, std::string>& payloads, Duration begun) {
    std::set<std::size_t> all;
    std::set<std::size_t> some;
    for (const auto& [path, payload] : payloads) {
      if (path.starts_with(element_path(all_))) all.insert(std::stoul(path.substr(all_.size() + 1)));
      if (path.starts_with(element_path(some_))) some.insert(std::stoul(path.substr(some_.size() + 1)));
    }
    const std::size_t total = payloads.contains(counter_) ? std::stoul(payloads.at(counter_).substr(1)) : 0;
    if (total != all.size()) violation("the counter is {} after {} increments", total, all.size());
    for (std::size_t index = 0; index < members_.size(); ++index) {
      if (members_[index].added.done_before(begun) && !all.contains(index)) violation("operation {} is lost", index);
    }
    if (check(members_, some, begun) > 0) violation("a set has lost a member");
  }

  void check_list(const std::map<std::string, std::string>& payloads, Duration begun) {
    std::set<std::size_t> shown;
    Duration latest_begun{};
    for (const auto& [path, payload] : payloads) {
      const std::size_t index = std::stoul(payload.substr(1));
      if (!shown.insert(index).second) violation("item {} is in the list twice", index);
      if (items_.at(index).added.done_before(latest_begun)) violation("item {} comes after a later one", index);
      latest_begun = std::max(latest_begun, items_[index].added.begun);
    }
    if (check(items_, shown, begun) > pops_.size()) violation("the list has lost an item");
  }

  Task<> read(bool must_succeed) {
    for (const Key* const key : {&map_, &list_}) {
      const Duration begun = world_.now();
      const auto payloads = co_await read_payloads(cluster_, cluster_.any_ready(), *key);
      if (!payloads && must_succeed) violation("a healthy cluster failed a read: {}", payloads.error().message);
      if (!payloads) continue;
      ++verdict_.reads;
      key == &map_ ? check_map(*payloads, begun) : check_list(*payloads, begun);
    }
  }

  const Key map_ = key_in("datatypes", "map");
  const Key list_ = key_in("datatypes", "list");
  const std::string counter_ = field_node(root_node, "n_counter");
  const std::string all_ = field_node(root_node, "all_set");
  const std::string some_ = field_node(root_node, "some_set");
  std::vector<Element> members_;
  std::vector<Element> items_;
  std::vector<Attempt> removals_;
  std::vector<std::size_t> pops_;  // Of those, the ones that may have taken an item without saying which.
};

}  // namespace

std::unique_ptr<Workload> datatypes(Cluster& cluster) { return std::make_unique<MapAndList>(cluster); }

}  // namespace dendro::sim
