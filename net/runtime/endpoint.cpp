#include "net/runtime/endpoint.h"

#include "base/text.h"

namespace dendro {

Result<Endpoint> Endpoint::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of(bracketed ? "/@ " : "/@ :[]") != std::string_view::npos) {
    return error(Errc::invalid, "{} is not of the form HOST:PORT, such as 127.0.0.1:8098", in_quotes(text));
  }
  const std::uint64_t port = parse_unsigned(text.substr(colon + 1)).value_or(0);
  if (port == 0 || port > UINT16_MAX) {
    return error(Errc::invalid, "the port in {} must be a number from 1 to 65535", in_quotes(text));
  }
  return Endpoint{std::string(host), static_cast<std::uint16_t>(port)};
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace dendro
