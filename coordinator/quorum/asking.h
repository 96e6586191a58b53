#pragma once

#include "ring/document/bucket_props.h"

namespace dendro {

// For the question that comes before a write: a writer who settles for one replica does not want to wait for
// two to be asked first.
inline Quorums quorums_to_ask(Quorums quorums) {
  if (!quorums.r && (quorums.w == Quorum{0} || quorums.w == Quorum{1})) quorums.r = Quorum{1};
  return quorums;
}

}  // namespace dendro
