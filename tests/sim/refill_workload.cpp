#include "storage/kinds.h"
#include "tests/sim/datatype_requests.h"
#include "tests/sim/history.h"

namespace dendro::sim {
namespace {

class RefilledSet final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    const std::uint64_t choice = world_.below(8);
    return choice < 4 ? add() : choice < 6 ? erase() : read(false);
  }

  Task<> audit() override {
    co_await read(true);
    if (!healthy_) co_return;
    // The first rounds may bring a new actor and its shadow.
    std::size_t actors = 0;
    for (int round = 0; round < 8; ++round) {
      if (round == 2) actors = most_actors();
      co_await add();
      co_await erase();
    }
    if (most_actors() > actors + 4) violation("the clock grew from {} to {} actors", actors, most_actors());
  }

 private:
  // Long, so that the set comes to have parts.
  static std::string element_for(std::size_t index) { return std::to_string(index) + std::string(500, '.'); }

  Task<> add() {
    const std::size_t index = adds_.size();
    adds_.push_back({world_.now()});
    Operation operation{{{Verb::add, std::string(root_node), {element_for(index)}}}};
    const auto outcome = co_await operate(cluster_, cluster_.any_ready(), key_, std::move(operation));
    adds_[index].finish(outcome, world_.now(), verdict_);
  }

  Task<> erase() {
    const std::size_t index = erasures_.size();
    erasures_.push_back({world_.now()});
    const auto outcome = co_await any_client().remove(key_);
    erasures_[index].finish(outcome, world_.now(), verdict_);
  }

  Task<> read(bool must_succeed) {
    const Duration begun = world_.now();
    const auto payloads = co_await read_payloads(cluster_, cluster_.any_ready(), key_);
    if (!payloads && must_succeed) violation("a healthy cluster failed a read: {}", payloads.error().message);
    if (!payloads) co_return;
    ++verdict_.reads;
    for (std::size_t index = 0; index < adds_.size(); ++index) {
      const Attempt& added = adds_[index];
      const auto took_it = [&](const Attempt& erasure) {
        return added.done_before(erasure.begun) && erasure.done_before(begun);
      };
      const auto may_take_it = [&](const Attempt& erasure) {
        return !erasure.refused && !erasure.done_before(added.begun);
      };
      const bool shown = payloads->contains(element_path(root_node, element_for(index)));
      if (shown && (added.refused || std::ranges::any_of(erasures_, took_it)))
        violation("{} was refused or deleted, but shows", index);
      if (!shown && added.done_before(begun) && std::ranges::none_of(erasures_, may_take_it))
        violation("{} is lost", index);
    }
  }

  std::size_t most_actors() const {
    std::size_t most = 0;
    for (const Machine& machine : cluster_.machines) {
      const Row row = machine.process ? *machine.disk->get(layout::row_in(layout::heads, key_.bytes())) : nullptr;
      if (!row) continue;
      const std::string outline = (*load_value(Kind::datatype, layout::decode_head(*row)->body))->outline();
      most = std::max(most, decode<VersionVector>(outline, "outline")->dots.size());
    }
    return most;
  }

  const Key key_ = key_in("datatypes", "refilled");
  std::vector<Attempt> adds_;
  std::vector<Attempt> erasures_;
};

}  // namespace

std::unique_ptr<Workload> refilled_set(Cluster& cluster) { return std::make_unique<RefilledSet>(cluster); }

}  // namespace dendro::sim
