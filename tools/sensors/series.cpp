// `series` and `latest`, which take the same flags.
#include "formats/url.h"
#include "tools/sensors/sensor_answer.h"

namespace dendro {
namespace {

class SeriesCommand final : public SensorAnswerCommand {
 public:
  explicit SeriesCommand(std::string_view route) : SensorAnswerCommand(route, series_parameters()) {}

 private:
  Result<QueryOptions> parse(const Query& query) const override { return parse_series_options(query, Spelling::flag); }
};

}  // namespace

std::unique_ptr<Command> series_command() { return std::make_unique<SeriesCommand>("series"); }

std::unique_ptr<Command> latest_command() { return std::make_unique<SeriesCommand>("latest"); }

}  // namespace dendro
