// How errors cross HTTP.
#pragma once

#include "base/result.h"
#include "http/server/exchange.h"

namespace dendro {

int http_status(const Error& failure);
// Adds Retry-After, if the status is 503.
void tell_when_to_retry(Exchange& exchange, const Error& failure);

// Answers with the message as plain text. A 503 carries Retry-After and, unless the request was a read, says in its
// body and in X-Dendro-Outcome whether the write was "refused" or its outcome is "unknown".
void respond_error(Exchange& exchange, const Error& failure);

}  // namespace dendro
