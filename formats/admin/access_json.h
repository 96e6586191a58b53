// Tokens and grants as JSON, for the routes and for the commands.
#pragma once

#include "formats/text/json.h"
#include "ring/document/access.h"

namespace dendro {

// {"company": "acme", "rights": ["read"]}, or with "bucket" and "type"; "table", "groups" and "match"; or "cluster":
// true.
Json json_of(const std::vector<Grant>& grants);
Result<std::vector<Grant>> read_grants(const Json& list);
// {"customer": "acme"}, as a query has it.
Result<GrantMatch> read_grant_match(const Json& json);

// All but its hash.
Json json_of(const std::string& id, const Token& token);
// What a request to create a token holds. `now` is in nanoseconds since 1970.
Result<Token> read_token_request(const Json& request, std::int64_t now);

Result<std::uint8_t> rights_named(const std::vector<std::string>& names);
// "read,write on company acme".
std::string grant_text(const Grant& grant);

}  // namespace dendro
