#include "formats/quorums.h"

#include "base/limits.h"
#include "base/text.h"

namespace dendro {

bool is_sync_on_write(std::string_view text) {
  return text == "default" || text == "backend" || text == "one" || text == "all";
}

Result<std::optional<Quorum>> parse_quorum(std::string_view what, std::string_view text) {
  if (text == "default") return std::optional<Quorum>();
  if (text == "quorum") return std::optional(Quorum::majority);
  if (text == "all") return std::optional(Quorum::all);
  const auto count = text == "one" ? 1 : parse_unsigned(text);
  if (!count) {
    return error(Errc::invalid, "{} must be an integer or one of the following words: 'one', 'quorum' or 'all'", what);
  }
  if (*count > limits::replicas_max) {
    return error(Errc::invalid, "{} is {}, but no bucket's n_val is above {}", what, *count, limits::replicas_max);
  }
  return std::optional(static_cast<Quorum>(*count));
}

Result<Quorums> parse_quorums(const Query& query) {
  Quorums quorums;
  if (query.parameters().empty()) return quorums;
  for (const auto& [name, member] : quorum_fields) {
    if (const auto text = query.find(name)) {
      TRY_ASSIGN(quorums.*member, parse_quorum(fmt::format("{} query parameter", name), *text));
    }
  }
  TRY_ASSIGN(quorums.sloppy, query.boolean("sloppy_quorum"));
  for (const auto& [name, member] :
       {std::pair{"notfound_ok", &Quorums::notfound_ok}, {"basic_quorum", &Quorums::basic_quorum}}) {
    if (query.find(name) == "default") continue;
    TRY_ASSIGN(quorums.*member, query.boolean(name));
  }
  if (!is_sync_on_write(query.find("sync_on_write").value_or("default"))) {
    return error(Errc::invalid,
                 "sync_on_write query parameter must be one of the following words: [default, backend, one, all]");
  }
  return quorums;
}

}  // namespace dendro
