#include "tools/sensors/shipper.h"
#include "base/text.h"

namespace dendro {

Shipper::Shipper(std::vector<Client> clients, std::string target, ClientOperation& operation)
    : target_(std::move(target)),
      operation_(operation),
      pool_(std::move(clients), [this](Upload& upload) { return land(upload); }) {}

Status Shipper::drain(IngestReport& report) {
  Status outcome = pool_.drain();
  report.add(std::exchange(report_, {}));
  return outcome;
}

Status Shipper::Upload::post(Client& client) {
  TRY_ASSIGN(const bool is_upgraded, operation->open(client));
  const std::string body = encode_shipment(shipment, is_upgraded);
  const std::string type(packed_type);
  TRY_ASSIGN(const Reply reply,
             operation->send(client, {"POST", *target, {{"Content-Type", type}, {"Accept", type}}, body}));
  if (reply.headers.find("Content-Type") != packed_type) return reply.failure();
  TRY_ASSIGN(const WriteReport answer, decode_write_report(reply.body));
  TRY_ASSIGN(written, shipment.explain(answer));
  const auto count_in = [&](std::string_view header) {
    return parse_unsigned(reply.headers.find(header).value_or("")).value_or(0);
  };
  if (const auto notice = reply.headers.find(notice_header)) written.notice(std::string(*notice));
  written.corrected = count_in(corrected_header);
  operation->count_erased(count_in(erased_header));
  return ok;
}

Status Shipper::land(Upload& upload) {
  answered_ += upload.written.stored + upload.written.duplicates + upload.written.conflicts + upload.written.corrected;
  report_.add(std::move(upload.written));
  return ok;
}

}  // namespace dendro
