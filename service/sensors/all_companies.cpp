#include "service/sensors/all_companies.h"

#include "coordinator/sensors/companies.h"

namespace dendro::service {
namespace {

class LatestOfCompanies final : public QueryStream {
 public:
  LatestOfCompanies(Coordinator& cluster, SensorQuery query, std::set<std::string> companies)
      : sensors_(cluster), query_(std::move(query)), companies_(std::move(companies)) {}

  Task<Result<std::vector<QueryPiece>>> next() override {
    while (stream_ || !companies_.empty()) {
      if (query_.abandoned()) co_return error(Errc::unavailable, "the client is gone");
      if (!stream_) {
        query_.company = std::move(companies_.extract(companies_.begin()).value());
        auto opened = co_await sensors_.latest(query_);
        if (!opened && opened.error().code == Errc::not_found) continue;
        CO_TRY_ASSIGN(stream_, std::move(opened));
      }
      CO_TRY_ASSIGN(std::vector<QueryPiece> pieces, co_await stream_->next());
      for (QueryPiece& piece : pieces) piece.company = query_.company;
      if (!pieces.empty()) co_return pieces;
      stream_.reset();
    }
    co_return std::vector<QueryPiece>();
  }

 private:
  Sensors sensors_;
  SensorQuery query_;
  std::set<std::string> companies_;  // Those still to come.
  std::unique_ptr<QueryStream> stream_;
};

}  // namespace

Task<Result<std::unique_ptr<QueryStream>>> latest_of_all(Session& session, const SensorQuery& query) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::read));
  CO_TRY(co_await session.take_turn());
  CO_TRY_ASSIGN(std::set<std::string> companies, co_await Companies(*cluster).with_days());
  std::erase_if(companies,
                [&](const std::string& name) { return !session.allows(Right::read, Resource::company(name)); });
  SensorQuery of_each = query;
  of_each.abandoned = session.abandonment();
  co_return std::unique_ptr<QueryStream>(
      std::make_unique<LatestOfCompanies>(*cluster, std::move(of_each), std::move(companies)));
}

}  // namespace dendro::service
