#include "formats/datatype_json.h"

#include "base/base64.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/text/json_tree.h"
#include "formats/text/json_writer.h"
#include "storage/datatype/big_integer.h"
#include "storage/datatype/sketch.h"

namespace dendro {
namespace {

using Type = JsonNode::Type;

constexpr std::size_t shown_bytes = 200;

// "set" for "tags_set".
std::string_view type_of_field(std::string_view name) {
  const std::size_t underscore = name.rfind('_');
  const std::string_view type =
      underscore == 0 || underscore == std::string_view::npos ? "" : name.substr(underscore + 1);
  for (const std::string_view known : {"counter", "set", "gset", "register", "flag", "map"}) {
    if (type == known) return known;
  }
  return {};
}

class OperationReader {
 public:
  explicit OperationReader(std::uint8_t hll_precision) : hll_precision_(hll_precision) {}

  Status read(std::string_view type, const std::string& node, const JsonNode& json) {
    if (type == "counter") return read_counter(node, json);
    if (type == "flag" && json.is(Type::string) && (json.text == "enable" || json.text == "disable")) {
      return add({json.text == "enable" ? Verb::enable : Verb::disable, node});
    }
    if (type == "register" && json.is(Type::string)) return add({Verb::assign, node, {std::string(json.text)}});
    if (!json.is(Type::object) || type == "flag" || (type == "register" && json.extent == 1)) return refuse(type, json);
    if (type != "register") TRY(add({Verb::touch, node}));
    if (type == "map") return read_map(node, json);
    for (const JsonNode& member : json) {
      if (is_context(node, member)) continue;
      std::optional<Step> step = type == "list" ? list_step(member) : collection_step(type, member);
      if (!step) return refuse(type, json);
      step->node = node;
      TRY(add(std::move(*step)));
    }
    return ok;
  }

  std::vector<Step> steps;

 private:
  static bool is_context(std::string_view node, const JsonNode& member) {
    return node == root_node && member.key == "context";
  }

  static Error refuse(std::string_view type, const JsonNode& json) {
    return error(Errc::invalid, "Invalid operation on datatype '{}': {}", type, json.dump().substr(0, shown_bytes));
  }

  Status add(Step step) {
    const bool in_paths = step.verb == Verb::add || step.verb == Verb::remove;
    for (const std::string& element : step.arguments) {
      if (in_paths && element.size() > limits::element_bytes) {
        return error(Errc::too_large, "an element has {} bytes; the limit is {}", element.size(),
                     limits::element_bytes);
      }
    }
    // Each entry repeats the names of the fields above it.
    bytes_ += step.node.size() * (1 + step.arguments.size());
    if (steps.size() == limits::operation_steps || bytes_ > limits::value_bytes) {
      return error(Errc::too_large, "an operation has at most {} steps, and {} bytes of field names",
                   limits::operation_steps, limits::value_bytes);
    }
    steps.push_back(std::move(step));
    return ok;
  }

  // One string, or an array of them, as allowed.
  static std::optional<Step> with_strings(Verb verb, const JsonNode& json, bool one, bool many) {
    Step step{verb};
    if (!(one && json.is(Type::string)) && !(many && json.is(Type::array))) return std::nullopt;
    if (json.is(Type::string)) step.arguments.emplace_back(json.text);
    for (const JsonNode& element : json) {
      if (!element.is(Type::string)) return std::nullopt;
      step.arguments.emplace_back(element.text);
    }
    return step;
  }

  Status read_counter(const std::string& node, const JsonNode& json) {
    const bool has_amount = json.is(Type::object) && json.extent == 2;
    const JsonNode& amount = has_amount ? *json.begin() : json;
    const std::string_view verb = has_amount ? amount.key : json.is(Type::string) ? json.text : "increment";
    const std::string_view digits = json.is(Type::string) ? "1" : amount.is(Type::number) ? amount.text : "";
    if ((verb != "increment" && verb != "decrement") || !is_decimal(digits)) return refuse("counter", json);
    TRY_ASSIGN(Step step, parse_increment(verb == "increment" ? std::string(digits) : negated(digits)));
    step.node = node;
    return add(std::move(step));
  }

  std::optional<Step> collection_step(std::string_view type, const JsonNode& member) const {
    if (type == "register") return with_strings(Verb::assign, member, member.key == "assign", false);
    const bool removes = type == "set" && member.key.starts_with("remove");
    const Verb verb = removes ? Verb::remove : type == "hll" ? Verb::observe : Verb::add;
    auto step = with_strings(verb, member, member.key == (removes ? "remove" : "add"),
                             member.key == (removes ? "remove_all" : "add_all"));
    if (step) step->start = hll_precision_;
    return step;
  }

  static std::optional<Step> list_step(const JsonNode& member) {
    const bool front = member.key.ends_with("_front");
    if (member.key == "push_front" || member.key == "push_back") {
      return with_strings(front ? Verb::push_front : Verb::push_back, member, true, true);
    }
    if ((member.key == "pop_front" || member.key == "pop_back") && member.integer() > 0) {
      return Step{.verb = front ? Verb::pop_front : Verb::pop_back, .start = member.integer().value_or(0)};
    }
    if (member.key != "trim" || !member.is(Type::array) || member.extent != 3) return std::nullopt;
    const auto start = (&member)[1].integer();
    const auto stop = (&member)[2].integer();
    return start && stop ? std::optional(Step{.verb = Verb::trim, .start = *start, .stop = *stop}) : std::nullopt;
  }

  static Status check_field(std::string_view name) {
    if (!type_of_field(name).empty() && name.size() <= limits::element_bytes) return ok;
    return error(Errc::invalid, "Invalid map field name '{}'", name.substr(0, shown_bytes));
  }

  // Removals go first, wherever they are written.
  Status read_map(const std::string& node, const JsonNode& json) {
    for (const JsonNode& member : json) {
      if (is_context(node, member) || (member.key == "update" && member.is(Type::object))) continue;
      const auto names = with_strings(Verb::clear, member, true, true);
      if (member.key != "remove" || !names) return refuse("map", {.type = Type::string, .text = member.key});
      for (const std::string& name : names->arguments) {
        TRY(check_field(name));
        TRY(add({Verb::clear, field_node(node, name), {name}}));
      }
    }
    for (const JsonNode& member : json) {
      if (member.key != "update") continue;
      for (const JsonNode& field : member) {
        TRY(check_field(field.key));
        TRY(read(type_of_field(field.key), field_node(node, field.key), field));
      }
    }
    return ok;
  }

  std::uint8_t hll_precision_;
  std::size_t bytes_ = 0;
};

// Takes the entries in their order.
class ContentsPrinter {
 public:
  ContentsPrinter(JsonWriter& json, std::span<const Entry> entries, std::uint8_t hll_precision)
      : json_(json), rest_(entries), hll_precision_(hll_precision) {}

  void print(std::string_view type, const std::string& node, std::size_t depth = 0) {
    std::string_view own;
    if (!rest_.empty() && rest_.front().path == node) own = take().payload;
    if (type == "counter") {
      json_.raw(has_tag(own, Payload::total) && is_decimal(own.substr(1)) ? own.substr(1) : "0");
    } else if (type == "register") {
      json_.value(own.substr(std::min(own.size(), 1 + sizeof(std::int64_t))));
    } else if (type == "flag") {
      json_.value(more_under(node));
    } else if (type == "map") {
      print_fields(node, depth);
    } else if (type == "hll") {
      Sketch sketch(hll_precision_);
      while (more_under(element_path(node))) {
        const Entry& block = take();
        sketch.add(block.path.substr(node.size() + 1), content_of(block));
      }
      json_.value(sketch.estimate());
    } else {
      print_elements(element_path(node), type == "list");
    }
    while (more_under(node)) take();
  }

 private:
  static std::string_view content_of(const Entry& entry) { return entry.payload.substr(entry.payload.empty() ? 0 : 1); }
  bool more_under(std::string_view node) const { return !rest_.empty() && rest_.front().path.starts_with(node); }
  const Entry& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  void print_elements(const std::string& prefix, bool in_payloads) {
    json_.open_array();
    while (more_under(prefix)) {
      const Entry& entry = take();
      json_.value(in_payloads ? content_of(entry) : entry.path.substr(prefix.size()));
    }
    json_.close_array();
  }

  void print_fields(const std::string& node, std::size_t depth) {
    json_.open_object();
    while (!rest_.empty() && depth < JsonParser::depth_max) {
      const std::string_view name = field_at(node, rest_.front().path);
      const std::string field = field_node(node, name);
      if (name.empty() || !more_under(field)) break;
      json_.key(name);
      print(type_of_field(name), field, depth + 1);
    }
    json_.close_object();
  }

  JsonWriter& json_;
  std::span<const Entry> rest_;
  std::uint8_t hll_precision_;
};

}  // namespace

Result<Step> parse_increment(std::string_view amount) {
  if (amount.size() > limits::increment_digits)
    return error(Errc::too_large, "an increment has at most {} digits", limits::increment_digits);
  if (!is_decimal(amount)) return error(Errc::invalid, "the increment {} is not an integer", in_quotes(amount));
  return Step{.verb = Verb::increment, .arguments = {std::string(amount)}};
}

Result<Operation> parse_operation(DataType type, std::uint8_t hll_precision, std::string_view body) {
  // A parser keeps the memory of the largest text that it has read.
  thread_local JsonParser for_short_bodies;
  std::optional<JsonParser> own;
  const auto json = (body.size() <= limits::inline_value_bytes ? for_short_bodies : own.emplace()).parse(body);
  if (!json) return error(json.error().code, "Couldn't decode JSON: {}", json.error().message);
  OperationReader reader(hll_precision);
  TRY(reader.read(name_of(type), std::string(root_node), **json));
  Operation operation{std::move(reader.steps), {}};
  const JsonNode* const context = (*json)->find("context");
  if (context == nullptr || context->is(Type::null)) return operation;
  auto clock = decode_context(decode_base64(context->text).value_or(""));
  if (!clock)
    return error(Errc::invalid, "Couldn't decode JSON: the context is not one that a read of this key returned");
  operation.context = std::move(*clock);
  return operation;
}

Result<std::string> value_json(DataType type, std::uint8_t hll_precision, const Contents& contents) {
  TRY_ASSIGN(const std::vector<Entry> entries, unpack_entries(contents.entries));
  std::string out;
  JsonWriter json(out);
  ContentsPrinter printer(json, entries, hll_precision);
  printer.print(name_of(type), std::string(root_node));
  return out;
}

}  // namespace dendro
