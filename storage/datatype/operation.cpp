#include "storage/datatype/operation.h"

#include <algorithm>
#include <map>

#include "ring/document/bucket_props.h"
#include "storage/datatype/big_integer.h"
#include "storage/datatype/list.h"
#include "storage/datatype/sketch.h"

namespace dendro {
namespace {

std::string payload(Payload form, std::string_view bytes) { return static_cast<char>(form) + std::string(bytes); }

class Performer {
 public:
  Performer(const Operation& operation, std::int64_t now, DotMap& map, Parts& parts)
      : context_(operation.context), now_(now), map_(map), parts_(parts) {}

  Status perform(const Step& step) {
    const std::string_view argument = step.arguments.empty() ? std::string_view() : step.arguments.front();
    if (step.node.empty() || step.node.front() != root_node.front())
      return error(Errc::invalid, "a step names no node");
    if (needs_mark(step)) map_.put(step.node, {});
    switch (step.verb) {
      case Verb::touch:
        return ok;
      case Verb::clear:
        return take_away(PathRange::under(step.node), step.arguments.empty() ? std::nullopt : std::optional(argument));
      case Verb::graft:
        for (std::size_t i = 0; i + 1 < step.arguments.size(); i += 2)
          map_.put(step.arguments[i], step.arguments[i + 1]);
        return ok;
      case Verb::increment:
        return increment(step.node, argument);
      case Verb::add:
        for (const std::string& element : step.arguments) map_.put(element_path(step.node, element), {});
        return ok;
      case Verb::remove:
        for (const std::string& element : step.arguments)
          TRY(take_away(PathRange::only(element_path(step.node, element)), element));
        return ok;
      case Verb::assign:
        return assign(step.node, argument);
      case Verb::enable:
        map_.put(element_path(step.node), {});
        return ok;
      case Verb::disable:
        return take_away(PathRange::only(element_path(step.node)), std::nullopt);
      case Verb::observe:
        return observe_all(step);
      case Verb::push_front:
      case Verb::push_back:
        return push(step);
      case Verb::pop_front:
      case Verb::pop_back:
        return pop(step);
      case Verb::trim:
        return trim(step);
    }
    return error(Errc::invalid, "a step has the unknown verb {}", static_cast<int>(step.verb));
  }

  std::vector<std::string> popped;

 private:
  // A field shows while it has an entry of its own. The root needs none, as its Lifetime stands for it.
  static bool needs_mark(const Step& step) {
    return step.node != root_node && step.verb != Verb::clear && step.verb != Verb::graft &&
           step.verb != Verb::increment && step.verb != Verb::assign;
  }

  Status remove_held(const PathRange& range) {
    TRY(map_.remove(range, map_.clock(), parts_));
    return ok;
  }

  // Without a `name`, it does not matter if nothing is there.
  Status take_away(const PathRange& range, std::optional<std::string_view> name) {
    TRY_ASSIGN(const bool any, map_.remove(range, context_ ? *context_ : map_.clock(), parts_));
    if (any || context_ || !name) return ok;
    return error(Errc::not_found, "{}", *name);
  }

  Result<std::vector<Entry>> entries_at(std::string_view path) const {
    std::vector<Entry> found;
    const auto take = [&](const Entry& entry) {
      if (!entry.payload.empty()) found.push_back(entry);
      return true;
    };
    TRY(map_.entries().scan(PathRange::only(path), Direction::forward, take, parts_));
    return found;
  }

  Status increment(const std::string& node, std::string_view amount) {
    TRY_ASSIGN(const std::vector<Entry> totals, entries_at(node));
    const auto own = std::ranges::find(totals, map_.dot().actor, [](const Entry& entry) { return entry.dot.actor; });
    const auto total = add_decimals(own == totals.end() ? "0" : own->payload.substr(1), amount);
    if (!total) return error(Errc::invalid, "an increment is not an integer");
    map_.put(node, payload(Payload::total, *total));
    return ok;
  }

  // It replaces all that this replica holds, whatever the clocks say. The time only settles a race.
  Status assign(const std::string& node, std::string_view text) {
    TRY_ASSIGN(const std::vector<Entry> held, entries_at(node));
    if (std::ranges::any_of(held, [&](const Entry& entry) { return entry.dot.actor != map_.dot().actor; })) {
      TRY(remove_held(PathRange::only(node)));
    }
    std::string time;
    append_big_endian(time, static_cast<std::uint64_t>(now_));
    map_.put(node, payload(Payload::assigned, time.append(text)));
    return ok;
  }

  Status observe_all(const Step& step) {
    if (step.start < hll_precision_min || step.start > hll_precision_max) return error(Errc::invalid, "bad precision");
    std::map<std::string, std::string> blocks;
    for (const std::string& element : step.arguments) {
      const Observation seen = observe(element, static_cast<std::uint8_t>(step.start));
      char& rank = blocks.try_emplace(seen.block, payload(Payload::registers, std::string(seen.block_size, '\0')))
                       .first->second[1 + seen.index];
      rank = std::max(rank, static_cast<char>(seen.rank));
    }
    for (auto& [block, registers] : blocks) {
      const std::string path = element_path(step.node, block);
      TRY_ASSIGN(const std::vector<Entry> held, entries_at(path));
      for (const Entry& entry : held) raise_registers(registers, entry.payload);
      if (held.size() > 1) TRY(remove_held(PathRange::only(path)));
      // Written even if no register rose, so that it outlives a deletion that had not seen it.
      map_.put(path, registers);
    }
    return ok;
  }

  ListView list(const Step& step) const { return {map_.entries(), step.node, parts_}; }

  Status push(const Step& step) {
    const Direction direction = step.verb == Verb::push_back ? Direction::forward : Direction::backward;
    TRY_ASSIGN(const auto paths, list(step).room_for(step.arguments.size(), direction, map_.dot()));
    for (std::size_t i = 0; i < paths.size(); ++i) map_.put(paths[i], payload(Payload::item, step.arguments[i]));
    return ok;
  }

  Status cut(const Step& step, std::size_t count, Direction from) {
    if (count == 0) return ok;
    TRY_ASSIGN(const PathRange range, list(step).end_range(count, from));
    return remove_held(range);
  }

  Status pop(const Step& step) {
    if (step.start <= 0) return ok;
    const bool front = step.verb == Verb::pop_front;
    TRY_ASSIGN(std::vector<Entry> items,
               list(step).items(front ? ItemRange{0, step.start - 1} : ItemRange{-step.start, -1}));
    if (!front) std::ranges::reverse(items);
    for (const Entry& item : items) popped.emplace_back(item.payload.substr(item.payload.empty() ? 0 : 1));
    return cut(step, items.size(), front ? Direction::forward : Direction::backward);
  }

  Status trim(const Step& step) {
    const std::size_t length = list(step).length();
    const auto [begin, end] = resolve({step.start, step.stop}, length);
    TRY(cut(step, length - end, Direction::backward));
    return cut(step, begin, Direction::forward);
  }

  const std::optional<VersionVector>& context_;
  std::int64_t now_;
  DotMap& map_;
  Parts& parts_;
};

}  // namespace

Result<std::vector<std::string>> carry_out(const Operation& operation, std::int64_t now, DotMap& map, Parts& parts) {
  Performer performer(operation, now, map, parts);
  for (const Step& step : operation.steps) {
    TRY(map.settle(parts));
    TRY(performer.perform(step));
  }
  return std::move(performer.popped);
}

}  // namespace dendro
