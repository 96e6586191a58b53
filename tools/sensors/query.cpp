#include "formats/url.h"
#include "tools/sensors/sensor_answer.h"

namespace dendro {
namespace {

class QueryCommand final : public SensorAnswerCommand {
 public:
  QueryCommand() : SensorAnswerCommand("readings", query_parameters()) {}

 private:
  Result<QueryOptions> parse(const Query& query) const override {
    return parse_query_options(query, Spelling::flag, wall_clock());
  }
};

}  // namespace

std::unique_ptr<Command> query_command() { return std::make_unique<QueryCommand>(); }

}  // namespace dendro
