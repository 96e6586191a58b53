#include "formats/correction_options.h"

#include "formats/output/query_options.h"
#include "formats/text/time_text.h"

namespace dendro {
namespace {

constexpr std::size_t marked_span_parameters = 5;  // The first ones.
constexpr std::array<Parameter, 8> parameters_of_mark{{
    {"serial", "SERIAL", "The sensor, which is required; * is a wildcard, and \\* a star"},
    {"channel", "NAME", "Only this channel"},
    {"from", "TIME", "Required: RFC 3339, a date, a count since 1970, now or a time ago such as -7d"},
    {"to", "TIME", "Likewise; this instant is not marked"},
    {"timezone", "ZONE|OFFSET", "For dates; the company's by default, else UTC"},
    {"reason", "TEXT", "Why, which is required"},
    {"author", "NAME", "Who says so; the token's label by default"},
    {"invalid", "", "Leave these readings out of queries, without deleting them", Parameter::Kind::boolean},
}};

constexpr std::array<Parameter, 3> parameters_of_rename{{
    {"serial", "SERIAL", "The sensor to rename; with a channel, those whose channel it is, and all by default"},
    {"channel", "NAME", "The channel to rename"},
    {"to", "NAME", "The new name, which is required"},
}};

}  // namespace

std::span<const Parameter> mark_parameters() { return parameters_of_mark; }

Result<SpanMark> parse_mark(const Query& query, Spelling spelling, Nanos now, std::string_view company_zone) {
  TRY(Given::check(query, spelling, parameters_of_mark, {}));
  for (const std::string_view name : {"serial", "from", "to", "reason"}) {
    if (!query.find(name)) return error(Errc::invalid, "{} is required", spell(spelling, name));
  }
  Query of_span;
  for (const Parameter& parameter : std::span(parameters_of_mark).first(marked_span_parameters)) {
    if (const auto text = query.find(parameter.name)) of_span.add(parameter.name, *text);
  }
  TRY_ASSIGN(const QueryOptions marked, parse_selection_options(of_span, spelling, now, company_zone));
  TRY_ASSIGN(const auto invalid, query.boolean("invalid"));
  const auto text = [&](std::string_view name, std::string_view absent) {
    return std::string(query.find(name).value_or(absent));
  };
  SpanMark mark{text("serial", ""), text("channel", "*"), marked.query.span,
                invalid == true,    text("reason", ""),   text("author", "")};
  TRY(check_mark(mark));
  return mark;
}

void write_mark(JsonWriter& json, const SpanMark& mark) {
  json.member("id", mark.id())
      .member("serial", mark.serial)
      .key("channel")
      .text_or_null(mark.channel == "*" ? "" : mark.channel);
  json.member("from", time_text(mark.span.from)).member("to", time_text(mark.span.to)).member("invalid", mark.invalid);
  json.member("reason", mark.reason).member("author", mark.author);
  json.member("token", mark.token.empty() ? "secret" : mark.token).member("created", time_text(mark.created));
}

std::span<const Parameter> rename_parameters() { return parameters_of_rename; }

Result<SeriesRename> parse_rename(const Query& query, Spelling spelling) {
  TRY(Given::check(query, spelling, parameters_of_rename, {}));
  const auto to = query.find("to");
  const auto channel = query.find("channel");
  if (!to || (!channel && !query.find("serial"))) {
    return error(Errc::invalid, "give {} or {}, and {}", spell(spelling, "serial"), spell(spelling, "channel"),
                 spell(spelling, "to"));
  }
  SeriesRename rename{std::string(query.find("serial").value_or("*")), {}, std::string(*to)};
  if (channel) rename.channel = *channel;
  const char* const what = channel ? "channel" : "serial";
  const std::string old = rename.channel.value_or(rename.serial);
  TRY(check_name_pattern("serial", rename.serial));
  TRY(check_name_pattern(what, old));
  TRY(check_sensor_name(what, rename.to));
  if (!is_exact(old)) return error(Errc::invalid, "only one {} can be renamed at a time; a star is written \\*", what);
  if (without_escapes(old) == rename.to) return error(Errc::invalid, "the new name is the old one");
  return rename;
}

}  // namespace dendro
