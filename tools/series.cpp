#include "tools/sensor_answer.h"

namespace dendro {
namespace {

class SeriesCommand final : public SensorAnswerCommand {
 public:
  SeriesCommand() : SensorAnswerCommand("series", series_parameters()) {}

 private:
  Result<QueryOptions> parse(const Query& query) const override { return parse_series_options(query, Spelling::flag); }
};

}  // namespace

std::unique_ptr<Command> series_command() { return std::make_unique<SeriesCommand>(); }

}  // namespace dendro
