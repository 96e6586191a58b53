#pragma once

#include "http/routes/route.h"

namespace dendro {

Task<Status> get_metrics(Context& context);
// OpenAPI 3.0, as JSON.
std::string describe_routes(const Routes& routes);

}  // namespace dendro
