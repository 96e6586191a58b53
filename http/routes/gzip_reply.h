#pragma once

#include "http/routes/route.h"

namespace dendro {

// Whether the request's Accept-Encoding takes this content coding. Without that header, it takes all.
bool accepts_coding(const Context& context, std::string_view coding);

// True if the client asks for gzip, and the body is text that is long enough to gain by it.
bool wants_gzip(const Context& context, std::string_view content_type, std::string_view body);
Task<std::string> gzip(Context& context, std::string_view body);

}  // namespace dendro
