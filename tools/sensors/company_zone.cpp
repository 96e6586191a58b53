#include "tools/sensors/company_zone.h"

#include "formats/text/json.h"
#include "formats/url.h"

namespace dendro {

Result<std::string> fetch_company_zone(Client& client, const std::string& company) {
  const auto reply = client.fetch({.target = fmt::format("/companies/{}/timezone", url_encode(company))});
  if (!reply) {
    return error(reply.error().code,
                 "cannot learn the company's time zone: {}. Times with an offset, such as 2024-01-15T00:00Z, need none",
                 reply.error().message);
  }
  Json answer = Json::parse(*reply, nullptr, false);
  if (!answer.is_object() || !answer["timezone"].is_string()) return error(Errc::corrupt, "the answer is not Dendro's");
  return answer["timezone"].get<std::string>();
}

}  // namespace dendro
