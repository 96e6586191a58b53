#pragma once

#include "formats/tables/record_reader.h"
#include "tools/cli/client_operation.h"
#include "tools/cli/upload_pool.h"

namespace dendro {

// Posts batches of records. Changes to one id reach the cluster in the order in which they are handed over.
class RecordSender {
 public:
  RecordSender(std::vector<Client> clients, std::string target, ClientOperation& operation, std::uint32_t incarnation,
               ImportReport& report);

  // As for UploadPool. A change on line 0 is a deletion that no row asked for.
  Status send(RecordBatch batch, const ChangeOptions& options);
  Status drain() { return pool_.drain(); }

 private:
  struct Upload {
    const std::string* target;
    ClientOperation* operation;
    PackedRecords packed;
    std::vector<std::uint64_t> lines;
    std::vector<std::uint64_t> ids;  // Hashed and sorted.
    std::vector<ChangeOutcome> outcomes;

    bool overlaps(const Upload& other) const;
    Status post(Client& client);
    // In halves, if they are too many for one body.
    Status post_part(Client& client, std::vector<RecordChange> changes);
  };

  Status land(const Upload& upload);

  const std::string target_;
  ClientOperation& operation_;
  std::uint32_t incarnation_;
  ImportReport& report_;
  UploadPool<Upload> pool_;
};

}  // namespace dendro
