#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/task.h"
#include "ring/placement/topology.h"

namespace dendro {

class Coordinator;

// Looks after tokens and roles, from one loop. A change needs a majority of the nodes, and returns once every node that
// is up has learnt of it.
class Tokens {
 public:
  explicit Tokens(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Its document has the tokens that this node knows of now.
  const std::shared_ptr<const Topology>& topology() const;

  // By the cluster's time.
  // Empty while this node has only its own clock to go by.
  std::optional<bool> has_passed(std::int64_t time) const;
  Task<Status> add(const std::string& id, const Token& token);
  Task<Status> revoke(const std::string& id);
  Task<Status> set_role(const std::string& name, const std::vector<Grant>& grants);
  // Errc::conflict while a token has it.
  Task<Status> delete_role(const std::string& name);

 private:
  // `edit` may run more than once.
  template <class Edit>
  Task<Status> change(Edit edit);

  Coordinator& coordinator_;
};

}  // namespace dendro
