// Refuses a request that a proxy has altered, where its client has said what it sent.
#pragma once

#include "net/message/headers.h"

namespace dendro {

Status check_unaltered(const MessageHead& request);

}  // namespace dendro
