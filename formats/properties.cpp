#include "formats/properties.h"
#include "formats/datatype_json.h"

#include <algorithm>

#include "base/text.h"
#include "formats/parameters.h"
#include "formats/quorums.h"
#include "formats/text/time_text.h"

namespace dendro {
namespace {

constexpr std::int64_t ttl_max = 100 * 365 * nanos_per_day;

// Riak's properties that would change nothing here. They are kept, as clients expect to read back what they set.
const Json& inert_defaults() {
  static const Json defaults{{"small_vclock", 50},  {"big_vclock", 50},     {"young_vclock", 20},
                             {"old_vclock", 86400}, {"dvv_enabled", false}, {"sync_on_write", "backend"}};
  return defaults;
}

// Those that may have only one value, because any other asks for something that Dendro does not do.
const Json& fixed_and_shown() {
  static const Json values{{"precommit", Json::array()},
                           {"postcommit", Json::array()},
                           {"chash_keyfun", {{"mod", "riak_core_util"}, {"fun", "chash_std_keyfun"}}},
                           {"linkfun", {{"mod", "riak_kv_wm_link_walker"}, {"fun", "mapreduce_linkfun"}}}};
  return values;
}

const Json& fixed_and_hidden() {
  static const Json values{
      {"active", true}, {"consistent", false}, {"repl", false}, {"search", false}, {"search_index", "_dont_index_"}};
  return values;
}

struct Flag {
  const char* name;
  std::optional<bool>& value;
  Json unset;
};

std::array<Flag, 6> flags_of(BucketProps& props) {
  return {{{"allow_mult", props.allow_mult, nullptr},
           {"last_write_wins", props.last_write_wins, false},
           {"write_once", props.write_once, false},
           {"sloppy_quorum", props.quorums.sloppy, false},
           {"notfound_ok", props.quorums.notfound_ok, true},
           {"basic_quorum", props.quorums.basic_quorum, false}}};
}

Json quorum_json(std::optional<Quorum> quorum, std::string_view name) {
  if (!quorum && (name.starts_with('p') || name == "node_confirms")) return 0;
  if (!quorum || quorum == Quorum::majority) return "quorum";
  return quorum == Quorum::all ? Json("all") : Json(static_cast<int>(*quorum));
}

// Clients send numbers and booleans as strings too.
std::string scalar_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_structured() ? "" : value.dump();
}

std::optional<bool> boolean_in(std::string_view text) {
  return text == "true" || text == "false" ? std::optional(text == "true") : std::nullopt;
}

std::optional<std::uint8_t> count_in(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_unsigned(text);
  return count >= least && count <= most ? std::optional(static_cast<std::uint8_t>(*count)) : std::nullopt;
}

std::optional<std::int64_t> ttl_in(const std::string& text) {
  if (text == "0" || text == "off") return 0;
  const auto ttl = whole_duration(text.find_first_not_of("0123456789.") == std::string::npos ? text + "s" : text);
  return ttl <= ttl_max ? ttl : std::nullopt;
}

template <class Enum, std::size_t count>
std::optional<Enum> choice_in(std::string_view text, const std::array<std::string_view, count>& names, Enum first) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(static_cast<int>(first) + (found - names.begin()));
}

const char* set_inert(BucketProps& props, const std::string& name, const Json& value) {
  const std::string text = scalar_text(value);
  const Json& usual = inert_defaults()[name];
  if (value.is_null()) {
    props.inert.erase(name);
    return nullptr;
  }
  if (usual.is_boolean() && !boolean_in(text)) return "not_boolean";
  if (usual.is_number() && !parse_unsigned(text)) return "not_integer";
  if (usual.is_string() && !is_sync_on_write(text)) return "not_valid_sync_param";
  props.inert[name] = usual.is_number()   ? std::to_string(*parse_unsigned(text))
                      : usual.is_string() ? Json(text).dump()
                                          : text;
  return nullptr;
}

}  // namespace

Json properties_json(const BucketId& bucket, const BucketSettings& settings) {
  BucketProps props = settings.props;
  Json json = inert_defaults();
  json.update(fixed_and_shown());
  if (!bucket.name.empty()) json["name"] = bucket.name;
  if (bucket.type != default_type) json.update({{"active", true}, {"dvv_enabled", true}});
  for (const auto& [name, text] : props.inert) json[name] = Json::parse(text, nullptr, false);
  for (const Flag& flag : flags_of(props)) json[flag.name] = flag.value ? Json(*flag.value) : flag.unset;
  for (const auto& [name, member] : quorum_fields) json[std::string(name)] = quorum_json(props.quorums.*member, name);
  json["n_val"] = settings.n_val.value_or(limits::replicas_default);
  if (props.datatype) json["datatype"] = name_of(*props.datatype);
  if (props.datatype == DataType::hll) json["hll_precision"] = props.hll_precision.value_or(hll_precision_default);
  if (const std::int64_t ttl = props.ttl.value_or(0); ttl > 0) {
    json["ttl"] =
        ttl % nanos_per_second == 0 ? Json(ttl / nanos_per_second) : Json(static_cast<double>(ttl) / nanos_per_second);
  }
  if (props.backend) json["backend"] = props.in_memory() ? "memory" : "disk";
  if (props.in_memory()) json["memory_limit"] = props.memory_limit.value_or(memory_limit_default);
  return json;
}

const char* set_property(BucketSettings& settings, const std::string& name, const Json& value) {
  BucketProps& props = settings.props;
  const std::string text = scalar_text(value);
  const auto set = [&](auto& target, auto parsed, const char* reason) -> const char* {
    target = value.is_null() ? std::nullopt : parsed;
    return target || value.is_null() ? nullptr : reason;
  };
  for (const Flag& flag : flags_of(props)) {
    if (name == flag.name) return set(flag.value, boolean_in(text), "not_boolean");
  }
  for (const QuorumField& field : quorum_fields) {
    if (name != field.name) continue;
    const auto quorum = parse_quorum(name, value.is_null() ? "default" : text);
    if (quorum) props.quorums.*field.member = *quorum;
    return quorum ? nullptr : "not_valid_quorum";
  }
  static_assert(limits::replicas_max == 8 && hll_precision_min == 4 && hll_precision_max == 16);
  if (name == "n_val") {
    return set(settings.n_val, count_in(text, 1, limits::replicas_max),
               parse_unsigned(text) > 0U ? "above_the_limit_of_8" : "not_integer");
  }
  if (name == "hll_precision") {
    return set(props.hll_precision, count_in(text, hll_precision_min, hll_precision_max), "must be from 4 to 16");
  }
  if (name == "datatype") {
    return set(props.datatype, choice_in(text, datatype_names, DataType::counter),
               "must be counter, set, gset, map, hll or list");
  }
  if (name == "backend") {
    constexpr std::array<std::string_view, 2> backends{"disk", "memory"};
    return set(props.backend, choice_in(text, backends, Backend::disk), "must be disk or memory");
  }
  if (name == "ttl")
    return set(props.ttl, ttl_in(text), "must be seconds, or a duration such as 15m, of up to 100 years");
  if (name == "memory_limit") return set(props.memory_limit, size_in(text), "must be bytes, or a size such as 64MiB");
  if (inert_defaults().contains(name)) return set_inert(props, name, value);
  for (const Json* fixed : {&fixed_and_shown(), &fixed_and_hidden()}) {
    if (fixed->contains(name) && (value.is_null() || value == (*fixed)[name])) return nullptr;
  }
  return name == "name" || name == "claimant" ? nullptr : "not_supported";  // So that what GET shows can be sent back.
}

}  // namespace dendro
