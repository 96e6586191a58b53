// The one parser of times in flags and parameters. See docs/commands.md.
#pragma once

#include <optional>
#include <string_view>

#include "formats/parameters.h"
#include "formats/text/zone.h"

namespace dendro {

// Reads "now", a time ago such as "-7d", and any date or count since 1970 that a file may hold. It refuses what could
// mean two things. A date without an offset is in `zone`, or in UTC. The result lies in all_time or at its end.
// `what` begins the error's message.
Result<Nanos> parse_time(std::string_view what, std::string_view text, Nanos now, const std::optional<Zone>& zone = {});

// The same for the setting `name`. Empty if that is not given.
Result<std::optional<Nanos>> time_argument(const Query& query, Spelling spelling, std::string_view name, Nanos now,
                                           const std::optional<Zone>& zone = {});

// The settings "from" and "to". An end that is not given is that of `open`.
Result<TimeSpan> span_argument(const Query& query, Spelling spelling, Nanos now, const std::optional<Zone>& zone,
                               TimeSpan open = all_time);
// True if that setting is a date without an offset.
bool is_local_time(const Query& query, std::string_view name);
// The same for "from" or "to".
bool span_needs_zone(const Query& query);

// For a command whose "timezone" is that of a file's rows. Refuses the setting `name` if it would be another instant in
// `of_rows` than it is in `zone`, as the user may well mean either.
Status check_same_instant(const Query& query, Spelling spelling, std::string_view name, const std::optional<Zone>& zone,
                          const std::optional<Zone>& of_rows);

// The zone that a company's setting names. Empty for UTC. Its rules may have to be read from the disk.
Result<std::optional<Zone>> zone_of_company(std::string_view setting);

}  // namespace dendro
