// Many keys of one bucket in one request. Each is read or written by itself, as on the object routes.
#include <set>

#include "base/await.h"
#include "base/limits_objects.h"
#include "formats/quorums.h"
#include "formats/text/json_writer.h"
#include "http/routes/errors.h"
#include "http/routes/riak/batch_items.h"
#include "http/routes/riak/listing_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/memory_share.h"

namespace dendro {
namespace {

// Enough to fill a commit, and few enough that large values stay within what the replicas take at once.
constexpr std::size_t writes_at_once = 256;
constexpr std::size_t reads_at_once = 32;
constexpr std::size_t written_bytes_at_once = 4 * limits::mib;

class BatchRun {
 public:
  BatchRun(Context& context, BufferShare& share, const Quorums& quorums, bool url_encoded)
      : context_(context), share_(share), quorums_(quorums), url_encoded_(url_encoded) {}

  // Items with the same key are done in their order.
  Task<> run(BatchVerb verb, std::vector<BatchItem>& items) {
    auto& outcomes = outcomes_[static_cast<std::size_t>(verb)].emplace(items.size(), Outcome{{}, Error()});
    TaskGroup<std::size_t> running(context_.scope);
    std::set<std::string_view> busy;
    std::vector<std::size_t> sizes(items.size());
    std::size_t bytes = 0;
    for (std::size_t next = 0; next < items.size() || running.running() > 0;) {
      const bool has_room = running.running() < (verb == BatchVerb::get ? reads_at_once : writes_at_once) &&
                            bytes < written_bytes_at_once;
      if (next < items.size() && has_room && busy.insert(items[next].key.bytes()).second) {
        bytes += sizes[next] = items[next].content.value.size();
        running.start(run_item(verb, items[next], outcomes[next], next));
        ++next;
        continue;
      }
      const std::size_t done = co_await running.next();
      busy.erase(items[done].key.bytes());
      bytes -= sizes[done];
    }
  }

  bool all_done() const { return all_done_; }

  std::string reply() const {
    std::string out = "{";
    for (std::size_t verb = 0; verb < outcomes_.size(); ++verb) {
      if (!outcomes_[verb]) continue;
      out += fmt::format("{}\"{}\":[", out.size() > 1 ? "," : "", batch_verb_names[verb]);
      for (const Outcome& outcome : *outcomes_[verb]) {
        append_outcome(out += out.back() == '[' ? "{" : ",{", static_cast<BatchVerb>(verb), outcome);
      }
      out += ']';
    }
    return out += "}\n";
  }

 private:
  struct Outcome {
    std::string_view key;
    Result<Object> object;
  };

  static Error no_room() {
    return error(Errc::too_large, "the reply has reached its limit of {} bytes; ask for this key again",
                 limits::batch_bytes);
  }

  Task<Result<Object>> read(const Key& key) {
    if (read_bytes_ >= limits::batch_bytes || !roomy_) co_return roomy_ ? no_room() : roomy_.error();
    CO_TRY_ASSIGN(Object object, co_await read_object(context_.objects, key, quorums_));
    if (read_bytes_ >= limits::batch_bytes) co_return no_room();
    for (const Sibling& sibling : object.siblings)
      read_bytes_ += sibling.content.value.size() + metadata_bytes(sibling.content);
    if (roomy_) roomy_ = share_.grow_to(2 * read_bytes_);
    CO_TRY(roomy_);
    co_return object;
  }

  Task<std::size_t> run_item(BatchVerb verb, BatchItem& item, Outcome& outcome, std::size_t index) {
    outcome.key = item.key.name();
    if (verb == BatchVerb::get) {
      outcome.object = co_await read(item.key);
    } else if (verb == BatchVerb::put) {
      outcome.object =
          co_await write_object(context_.objects, item.key, std::move(item.content), std::move(item.basis), quorums_);
    } else {
      outcome.object = co_await delete_object(context_.objects, item.key, std::move(item.basis), quorums_);
    }
    if (outcome.object && verb != BatchVerb::get)
      *outcome.object = {{}, std::vector<Sibling>(outcome.object->live() ? 1 : 0)};
    all_done_ = all_done_ && outcome.object;
    co_return index;
  }

  void append_outcome(std::string& out, BatchVerb verb, const Outcome& outcome) const {
    out.append("\"key\":")
        .append(json_string(url_encoded_ ? url_encode(outcome.key) : outcome.key))
        .append(",\"status\":");
    if (!outcome.object) {
      const Error& failure = outcome.object.error();
      const int status = is_unmet_condition(failure) ? 412 : http_status(failure.code);
      out += fmt::format("{},\"error\":{}", status, json_string(failure.message));
      if (status == 503 && verb != BatchVerb::get) {
        out += fmt::format(R"(,"outcome":"{}")", failure.code == Errc::unavailable ? "refused" : "unknown");
      }
    } else if (verb != BatchVerb::put && !outcome.object->live()) {
      out += "404";
    } else if (verb != BatchVerb::get) {
      out += "204";
    } else {
      append_object_members(out += outcome.object->siblings.size() == 1 ? "200" : "300", *outcome.object);
    }
    out += '}';
  }

  Context& context_;
  BufferShare& share_;
  const Quorums& quorums_;
  bool url_encoded_;
  std::array<std::optional<std::vector<Outcome>>, batch_verb_names.size()> outcomes_;
  std::size_t read_bytes_ = 0;
  Status roomy_ = ok;
  bool all_done_ = true;
};

Task<Status> post_batch(Context& context) {
  const Resource resource = Resource::bucket(context.path("type", default_type), context.path("bucket"));
  if (!context.caller->allows(Right::write, resource)) CO_TRY(context.caller->require(Right::read, resource));
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const bool url_encoded, names_are_url_encoded(context.query));
  BufferShare share(context);
  std::string body;
  CO_TRY(co_await share.read_body(body, limits::batch_bytes, "a batch"));
  CO_TRY_ASSIGN(BatchLists lists, co_await context.compute([&] { return parse_batch(body, bucket, url_encoded); }));
  body = std::string();
  for (std::size_t verb = 0; verb < lists.size(); ++verb) {
    const Right right = static_cast<BatchVerb>(verb) == BatchVerb::get ? Right::read : Right::write;
    if (lists[verb]) CO_TRY(context.caller->require(right, resource));
  }
  BatchRun batch(context, share, quorums, url_encoded);
  for (std::size_t verb = 0; verb < lists.size(); ++verb) {
    if (lists[verb]) co_await batch.run(static_cast<BatchVerb>(verb), *lists[verb]);
  }
  const std::string reply = co_await context.compute([&] { return batch.reply(); });
  context.exchange.respond(batch.all_done() ? 200 : 207, json_type, reply);
  if (share.held()) co_await context.exchange.flush();
  co_return ok;
}

constexpr std::array<Parameter, 3> batch_parameters{{{"r", "N", "How many replicas must answer each read"},
                                                     {"w", "N", "How many replicas must sync each write"},
                                                     {"encoding", "url", "The keys are percent-encoded"}}};

}  // namespace

void add_batch_routes(Routes& routes) {
  for (const std::string bucket : bucket_patterns) {
    routes.push_back({"POST",
                      bucket + "/batch",
                      Right::none,
                      post_batch,
                      "Stores, deletes and reads many objects",
                      {.check = Check::handler, .parameters = batch_parameters, .body = json_type}});
  }
}

}  // namespace dendro
