// `series`, `tags` and `latest`.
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

class LatestCommand final : public SensorAnswerCommand {
 public:
  LatestCommand() : SensorAnswerCommand("latest", latest_parameters()) {}

 private:
  Result<QueryOptions> parse(const Query& query) const override { return parse_latest_options(query, Spelling::flag); }
};

}  // namespace

std::unique_ptr<Command> series_command() { return std::make_unique<SeriesCommand>("series"); }

std::unique_ptr<Command> tags_command() { return std::make_unique<SeriesCommand>("tags"); }

std::unique_ptr<Command> latest_command() { return std::make_unique<LatestCommand>(); }

}  // namespace dendro
