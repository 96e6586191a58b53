#pragma once

#include <array>

#include "coordinator/admin/admin.h"
#include "coordinator/admin/backups.h"
#include "coordinator/node.h"
#include "coordinator/objects/objects.h"
#include "coordinator/sensors/sensors.h"
#include "storage/sensor/chunk.h"
#include "tests/sim/world.h"
#include "tests/support/memory_engine.h"

namespace dendro::fuzz {

// Two real nodes in memory, and a client's work that makes them exchange most kinds of frame.
class NodePair final : Workers {
 public:
  // `tamper` sees each frame on its way.
  explicit NodePair(std::function<void(std::string&)> tamper) : tamper_(std::move(tamper)) {
    const Document document = *founding_document(1, {{NodeId{1}, "0"}, {NodeId{2}, "1"}}, limits::partitions_min);
    for (std::size_t index = 0; index < ends_.size(); ++index) {
      End& end = ends_[index];
      end.pair = this;
      end.other = &ends_[1 - index];
      INVARIANT(found_node(end.disk, document.members[index].id, document));
      end.node = *Node::open({.address = document.members[index].address}, end.disk, *this, {{&world_, &end}});
      end.node->start([](const Status& /*outcome*/) {});
    }
  }

  // Returns the records of a backup, which has fewer if requests failed.
  std::vector<BackupRecord> work() {
    std::vector<BackupRecord> records;
    world_.run_for(std::chrono::milliseconds(1));
    client_.spawn(write_and_back_up(*ends_[0].node, records));
    world_.run_for(std::chrono::milliseconds(300));
    return records;
  }

 private:
  struct End final : Network {
    bool send(const std::string& /*address*/, std::string_view header, std::string_view body) override {
      pair->world_.post([this, frame = pair->carry(header, body)] { other->node->receiver(0).on_request({}, frame); });
      return true;
    }
    void reply(LinkId /*link*/, std::string_view header, std::string_view body) override {
      pair->world_.post([this, frame = pair->carry(header, body)] { other->node->receiver(0).on_reply(frame); });
    }

    NodePair* pair = nullptr;
    End* other = nullptr;
    MemoryEngine disk;
    std::unique_ptr<Node> node;
  };

  void run(Pool /*pool*/, Job job) override { world_.post(std::move(job)); }

  std::string carry(std::string_view header, std::string_view body) const {
    std::string frame = std::string(header).append(body);
    tamper_(frame);
    return frame;
  }

  static Task<> write_and_back_up(Node& node, std::vector<BackupRecord>& records) {
    const Quorums quorums;
    for (const char* name : {"a", "b", "c", "a"}) {
      const Key key = *Key::make(default_type, "bucket", name);
      Content content{.content_type = "text/plain"};
      content.value.assign(*name == 'c' ? limits::inline_value_bytes + 1 : 3, 'v');
      static_cast<void>(co_await Objects(node.coordinator(0)).put(key, std::move(content), std::nullopt, quorums));
      static_cast<void>(co_await Objects(node.coordinator(0)).get(key, quorums));
    }
    const std::string company = "company";
    for (const Nanos first : {0, 10}) {
      Readings readings;
      for (Nanos step = first; step < first + 20; ++step)
        readings.push_back(step * 1'000'000'000, step * 0.25, step % 2);
      std::vector<Delivery> deliveries{{{"serial", "channel"}, "mm", 0, pack_chunk(readings)}};
      static_cast<void>(co_await Sensors(node.coordinator(0)).write(company, std::move(deliveries), quorums));
    }
    const std::function<Status(BucketSettings&)> edit = [](BucketSettings& settings) {
      settings.props.allow_mult = true;
      return ok;
    };
    const BucketId bucket{std::string(default_type), "bucket"};
    static_cast<void>(co_await Admin(node.coordinator(0)).edit_bucket(bucket, edit));
    const BackupSelection everything;
    const auto stream = co_await Backups(node.coordinator(0)).open(everything);
    while (stream) {
      const auto page = co_await (*stream)->next();
      if (!page || page->empty()) break;
      records.insert(records.end(), page->begin(), page->end());
    }
  }

  std::function<void(std::string&)> tamper_;
  sim::World world_{1};
  std::array<End, 2> ends_;
  Scope client_;
};

}  // namespace dendro::fuzz
