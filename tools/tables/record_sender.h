#pragma once

#include <deque>
#include <future>

#include "formats/tables/record_reader.h"
#include "net/client/client.h"

namespace dendro {

// Has a few batches of records on their way at once, but never two that hold the same id. Used from one thread.
class RecordSender {
 public:
  // `packing` has all but the changes.
  RecordSender(std::vector<Client> clients, std::string target, PackedRecords packing, ImportReport& report)
      : clients_(std::move(clients)), target_(std::move(target)), packing_(std::move(packing)), report_(report) {}

  // A failure may be that of an earlier batch. A change on line 0 is a deletion that no row asked for.
  Status send(RecordBatch batch);
  Status drain();

 private:
  struct Flight {
    std::vector<std::uint64_t> ids;  // Hashed and sorted.
    std::vector<std::uint64_t> lines;
    std::future<Result<std::vector<ChangeOutcome>>> outcomes;
  };

  Status land_oldest();

  std::vector<Client> clients_;
  std::string target_;
  PackedRecords packing_;
  ImportReport& report_;
  std::size_t sent_ = 0;
  std::deque<Flight> flights_;  // Last, as its threads use the rest.
};

}  // namespace dendro
