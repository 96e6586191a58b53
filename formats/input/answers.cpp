#include "formats/input/answers.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "formats/input/bytes/text_stream.h"

namespace dendro {
namespace {

constexpr std::string_view serial_place = "{serial}";

std::size_t literal_bytes(std::string_view pattern) {
  const std::size_t wild = std::ranges::count(pattern, '*') + std::ranges::count(pattern, '?');
  return pattern.size() - wild - (pattern.find(serial_place) == std::string_view::npos ? 0 : serial_place.size());
}

bool has_header(const Profile& profile, std::string_view head) {
  ReadOptions options{.growing = true};
  for (const auto& [name, value] : profile.answers) options.encoding = name == "encoding" ? value : options.encoding;
  TextStream stream(options);
  std::string text;
  // What has been decoded before a fault may hold the header too.
  if (stream.feed(head, text)) static_cast<void>(stream.unpack(text));
  text = '\n' + std::string(without_byte_order_mark(text)) + '\n';
  std::ranges::replace(text, '\r', '\n');
  std::string line = '\n' + profile.header + '\n';
  std::ranges::replace(line, '\r', '\n');
  return text.find(line) != std::string::npos;
}

// Where these are given, they add to a profile's.
bool adds_up(std::string_view name) {
  return std::ranges::count(std::array<std::string_view, 5>{"missing", "real", "skip", "rename", "tag_column"}, name) >
         0;
}

Status check_pattern(std::string_view pattern, bool needs_serial, std::string_view what) {
  const bool has_serial = pattern.find(serial_place) != std::string_view::npos;
  if (!pattern.empty() && std::ranges::count(pattern, '{') == (has_serial ? 1 : 0) && (has_serial || !needs_serial))
    return ok;
  return error(Errc::invalid, "{} must be a pattern such as {{serial}}_*.csv, with no other braces, not {}", what,
               in_quotes(pattern));
}

Status take_serial_from(std::string_view path, const Profile* profile, Query& query, Spelling spelling) {
  const std::vector<std::string> told = query.take("serial_from_path");
  if (query.find("serial")) return ok;
  if (!told.empty()) TRY(check_pattern(told[0], true, spell(spelling, "serial_from_path")));
  bool needs_serial = false;
  for (const std::string& pattern : told.empty() && profile != nullptr ? profile->match : told) {
    needs_serial = needs_serial || pattern.find(serial_place) != std::string::npos;
    const auto serial = match_path(pattern, path);
    if (serial && !serial->empty()) query.add("serial", *serial);
    if (serial) return ok;
  }
  if (!needs_serial) return ok;
  return error(Errc::invalid, "the serial is to come from the path, but {} does not fit {}: give {}", in_quotes(path),
               in_quotes(told.empty() ? profile->match[0] : told[0]),
               spell(spelling, path.empty() && spelling == Spelling::parameter ? "file" : "serial"));
}

}  // namespace

std::optional<std::string> match_path(std::string_view pattern, std::string_view any_path) {
  std::string path(any_path);
  std::ranges::replace(path, '\\', '/');
  std::string expression = pattern.starts_with('/') ? "" : "(?:.*/)?";
  bool has_serial = false;
  while (!pattern.empty()) {
    const bool is_serial = pattern.starts_with(serial_place);
    const std::string_view token = pattern.substr(0, is_serial                    ? serial_place.size()
                                                     : pattern.starts_with("**/") ? 3
                                                     : pattern.starts_with("**")  ? 2
                                                                                  : 1);
    expression += is_serial        ? "([^/]+?)"
                  : token == "**/" ? "(?:.*/)?"
                  : token == "**"  ? ".*"
                  : token == "*"   ? "[^/]*"
                  : token == "?"   ? "[^/]"
                                   : RE2::QuoteMeta(token);
    has_serial = has_serial || is_serial;
    pattern.remove_prefix(token.size());
  }
  expression += R"((?:\.gz)?)";
  RE2::Options options(RE2::Latin1);  // A path may be any bytes.
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_case_sensitive(false);
  const RE2 compiled(expression, options);
  std::string serial;
  const bool fits = has_serial ? RE2::FullMatch(path, compiled, &serial) : RE2::FullMatch(path, compiled);
  return fits ? std::optional(serial) : std::nullopt;
}

bool Answers::chooses_by_header() const {
  const auto is_by_header = [](const Profile& each) { return each.match.empty() && !each.header.empty(); };
  return !given_.find("profile") && std::ranges::any_of(profiles_, is_by_header);
}

// A name counts for more than a header, and of two patterns the one with more letters.
Result<const Profile*> Answers::choose(std::string_view path, std::string_view head) const {
  const Profile* best = nullptr;
  const Profile* rival = nullptr;
  std::size_t best_rank = 0;
  for (const Profile& profile : profiles_) {
    std::size_t rank =
        profile.match.empty() && !profile.header.empty() && !head.empty() && has_header(profile, head) ? 1 : 0;
    for (const std::string& pattern : profile.match) {
      if (!path.empty() && match_path(pattern, path)) rank = std::max(rank, 2 + literal_bytes(pattern));
    }
    if (rank > best_rank) std::tie(best, rival, best_rank) = std::tuple(&profile, nullptr, rank);
    if (rank == best_rank && rank > 0 && (profile.answers != best->answers || profile.match != best->match))
      rival = &profile;
  }
  if (rival == nullptr) return best;
  return error(Errc::invalid, "the profiles {} and {} fit it equally: name one with {}", in_quotes(best->name),
               in_quotes(rival->name), spell(spelling_, "profile"));
}

Result<Answers::ForFile> Answers::for_file(std::string_view path, std::string_view head, std::string_view usual) const {
  const auto told = given_.find("profile");
  const Profile* profile = nullptr;
  if (!told) {
    TRY_ASSIGN(profile, choose(path, head));
  }
  if (const auto named = std::ranges::find(profiles_, told.value_or(usual), &Profile::name);
      profile == nullptr && named != profiles_.end())
    profile = &*named;
  if (told && told != "none" && profile == nullptr)
    return error(Errc::not_found, "the company has no profile {}", in_quotes(*told));
  Query query = profile != nullptr ? with_answers(*profile, given_) : given_;
  TRY(take_serial_from(path, profile, query, spelling_));
  TRY_ASSIGN(ReadOptions options, parse_read_options(query, spelling_, now_, company_));
  if (options.replaces_span() && !(given_.find("from") && given_.find("to"))) {
    return error(Errc::invalid,
                 "the profile has a span, all of which would be replaced: give it with {} and {} if that is meant",
                 options.spelt("from"), options.spelt("to"));
  }
  return ForFile{std::move(options), profile != nullptr ? profile->name : ""};
}

Query with_answers(const Profile& profile, const Query& given) {
  Query query = given;
  for (const auto& [name, value] : profile.answers) {
    const bool is_outdone = adds_up(name) ? std::ranges::count(given.find_all(name), value) > 0
                                          : given.find(name) || (name == "serial" && given.find("serial_from_path"));
    if (!is_outdone) query.add(name, value);
  }
  return query;
}

bool is_answer(std::string_view parameter) {
  return std::ranges::count(read_parameters(), parameter, &Parameter::name) > 0 && parameter != "profile" &&
         parameter != "replace" && parameter != "dry_run";
}

std::span<const Parameter> profile_parameters() {
  static const std::vector<Parameter> parameters = [] {
    std::vector<Parameter> all;
    std::ranges::copy_if(read_parameters(), std::back_inserter(all), is_answer, &Parameter::name);
    all.push_back(
        {"match", "PATTERN", "The paths of its files, such as *.dat or {serial}/*.csv", Parameter::Kind::repeated});
    all.push_back({"header", "LINE", "Without a pattern, it is for the files that have this line"});
    return all;
  }();
  return parameters;
}

Result<Profile> parse_profile(std::string name, const Query& query, Spelling spelling, Nanos now) {
  TRY(Given::check(query, spelling, profile_parameters(), {}));
  Query answers = query;
  Profile profile{std::move(name), answers.take("match"), std::string(query.find("header").value_or(""))};
  answers.take("header");
  TRY(parse_read_options(answers, spelling, now));
  for (const std::string& pattern : profile.match) TRY(check_pattern(pattern, false, spell(spelling, "match")));
  if (const auto pattern = answers.find("serial_from_path"))
    TRY(check_pattern(*pattern, true, spell(spelling, "serial_from_path")));
  profile.answers = answers.parameters();
  TRY(check_profile(profile));
  return profile;
}

}  // namespace dendro
