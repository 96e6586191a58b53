#include "formats/admin/operation_json.h"

#include "formats/admin/usage_json.h"
#include "formats/text/time_text.h"
#include "formats/time_arguments.h"

namespace dendro {
namespace {

constexpr std::size_t audit_entries_default = 1000;
constexpr std::size_t audit_entries_max = 10'000;

constexpr std::array<Parameter, 3> parameters_of_operation{{
    {"dry_run", "", "Say how much it would change, and change nothing", Parameter::Kind::boolean},
    {"purge", "", "Keep nothing for an undo, and free the space at once; for the cluster's administrator",
     Parameter::Kind::boolean},
    {"operation", "ID", "The operation that this request is a part of, from POST /operations"},
}};

constexpr std::array<Parameter, 7> parameters_of_audit{{
    {"company", "COMPANY", "Only about this company"},
    {"table", "TABLE", "Only about this table"},
    {"bucket", "BUCKET", "Only about this bucket"},
    {"type", "TYPE", "That bucket's type"},
    {"since", "TIME", "Only from this time on"},
    {"before", "ID", "Only the entries that are older than this one"},
    {"limit", "COUNT", "At most about this many; 1,000 by default, and up to 10,000"},
}};

constexpr std::array<Parameter, 1> parameters_of_settings{
    {{"undo_for", "DURATION", "For how long operations can be undone, such as 7d or 12h"}}};

// What moves is both added and erased.
std::uint64_t count_of_entry(const AuditEntry& entry) {
  const Effect& effect = entry.effect;
  const bool moves = entry.head.action == "rename" || entry.head.undoes;
  return moves ? std::max(effect.added + effect.changed, effect.erased) : effect.count();
}

std::string id_text(const std::optional<OperationId>& id) { return id ? id->text() : ""; }

void write_entry(JsonWriter& json, const AuditEntry& entry) {
  const AuditHead& head = entry.head;
  const BucketId owner = owner_of(head.bucket);
  const Realm realm = owner.name.empty() ? Realm::cluster : Resource::bucket(owner.type, owner.name).realm;
  json.open_object().member("id", entry.id.text()).member("time", time_text(entry.id.time()));
  json.member("token", head.token.empty() ? "secret" : head.token).member("action", head.action);
  json.member("target", owner.name.empty() ? "cluster" : owner.name).member("kind", name_of(realm));
  if (realm == Realm::bucket) json.member("type", owner.type);
  json.member("detail", head.detail).member("count", count_of_entry(entry));
  json.member("added", entry.effect.added)
      .member("changed", entry.effect.changed)
      .member("erased", entry.effect.erased);
  json.key("undo_until").text_or_null(head.undo_until == 0 ? "" : time_text(head.undo_until));
  json.key("undoes").text_or_null(id_text(head.undoes)).key("undone_by").text_or_null(id_text(entry.undone_by));
  if (head.restored) json.member("restored", true);
  json.close_object();
}

}  // namespace

std::span<const Parameter> operation_parameters() { return parameters_of_operation; }

Result<OperationOptions> take_operation_options(Query& query) {
  Query own;
  for (const Parameter& parameter : parameters_of_operation) {
    for (const std::string& value : query.take(parameter.name)) own.add(parameter.name, value);
  }
  TRY(Given::check(own, Spelling::parameter, parameters_of_operation, {}));
  TRY_ASSIGN(const auto dry_run, own.boolean("dry_run"));
  TRY_ASSIGN(const auto purge, own.boolean("purge"));
  OperationOptions options{.dry_run = dry_run == true, .purge = purge == true};
  if (const auto id = own.find("operation")) {
    TRY_ASSIGN(options.id, parse_operation_id(*id));
  }
  return options;
}

Result<OperationId> parse_operation_id(std::string_view text) {
  const auto id = OperationId::parse(text);
  if (!id) return error(Errc::not_found, "there is no operation {}: an id has 24 hexadecimal digits", in_quotes(text));
  return *id;
}

void write_outcome(JsonWriter& json, const OperationOutcome& outcome) {
  json.member("erased", outcome.effect.erased + outcome.effect.changed)
      .key("operation")
      .text_or_null(id_text(outcome.id));
  json.key("undo_until").text_or_null(outcome.undo_until == 0 ? "" : time_text(outcome.undo_until));
}

std::span<const Parameter> audit_parameters() { return parameters_of_audit; }

Result<AuditRequest> parse_audit_request(const Query& query, Spelling spelling, std::int64_t now,
                                         std::string_view zone) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, parameters_of_audit, {}));
  AuditRequest request{.limit = audit_entries_default};
  TRY_ASSIGN(request.range.owner, owner_in(query, spelling));
  TRY_ASSIGN(const auto rules, zone_of_company(zone));
  TRY_ASSIGN(const auto since, time_argument(query, spelling, "since", now, rules));
  request.range.since = since.value_or(0);
  TRY(given.read("before", request.range.before, OperationId::parse, "the id of an entry"));
  const auto count = [](std::string_view text) {
    const auto number = parse_unsigned(text);
    return number > 0U && number <= audit_entries_max ? number : std::nullopt;
  };
  TRY(given.read("limit", request.limit, count, "a number from 1 to 10000"));
  return request;
}

std::string audit_json(const std::vector<AuditEntry>& entries) {
  std::string text;
  JsonWriter json(text);
  json.open_array();
  for (const AuditEntry& entry : entries) write_entry(json, entry);
  json.close_array().end_line();
  return text;
}

std::span<const Parameter> settings_parameters() { return parameters_of_settings; }

Result<std::optional<std::int64_t>> parse_undo_for(const Query& query, Spelling spelling) {
  TRY_ASSIGN(const Given given, Given::check(query, spelling, parameters_of_settings, {}));
  const auto length_in = [](std::string_view text) {
    const auto length = whole_duration(text);
    return length >= nanos_per_second && length <= 366 * nanos_per_day ? length : std::nullopt;
  };
  std::optional<std::int64_t> length;
  TRY(given.read("undo_for", length, length_in, "a duration from 1s to 366d"));
  return length;
}

std::string duration_text(std::int64_t length) {
  for (const auto& [unit, name] : {std::pair(nanos_per_day, 'd'), {nanos_per_hour, 'h'}}) {
    if (length % unit == 0) return fmt::format("{}{}", length / unit, name);
  }
  return seconds_text(length) + 's';
}

}  // namespace dendro
