// `keys`, `index` and `bucket list`.
#include "formats/text/json.h"
#include "formats/text/json_writer.h"
#include "formats/url.h"
#include "ring/key.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

// Asks page by page, so that it goes on through another node if one fails.
class ListingCommand : public ClientCommand {
 protected:
  Options with_common(Options own) {
    own.push_back(type_option(type_));
    own.push_back({"--limit", &limit_, "Stop after this many", "N"});
    return own;
  }

  Result<Exit> print_pages(Client& client, const std::string& path, Query query, const char* field) const {
    constexpr std::uint64_t page_size = 20'000;
    query.add("encoding", "url");
    std::string continuation;
    std::uint64_t count = 0;
    std::string text;
    JsonWriter list(text);
    if (json()) list.open_array();
    for (std::uint64_t most = limit_ ? *limit_ : ~std::uint64_t{0}; count < most;) {
      Query paged = query;
      paged.add("max_results", std::to_string(std::min(page_size, most - count)));
      paged.add("continuation", continuation);
      TRY_ASSIGN(const std::string body, client.fetch({.target = path + paged.encoded()}));
      TRY_ASSIGN(const Json page, parse_json(body));
      if (!page.contains(field)) return error(Errc::corrupt, "the reply has no \"{}\"", field);
      for (const Json& item : page[field]) {
        if (json()) {
          write_item(list, item);
        } else {
          text += line_of(item);
        }
        ++count;
      }
      TRY(print(std::exchange(text, {})));
      continuation = page.value("continuation", "");
      if (continuation.empty()) break;
    }
    if (json()) list.close_array().end_line();
    TRY(print(text));
    return Exit::done;
  }

  const std::string& type() const { return type_; }

 private:
  static std::string name_in(const Json& text) { return url_decode(text.get<std::string>()); }

  static std::string line_of(const Json& item) {
    if (item.is_string()) return printable(name_in(item)) + "\n";
    return printable(url_decode(item.begin().key())) + "\t" + printable(name_in(item.front())) + "\n";
  }

  static void write_item(JsonWriter& list, const Json& item) {
    if (item.is_string()) {
      list.value(name_in(item));
    } else {
      list.open_object()
          .member("term", url_decode(item.begin().key()))
          .member("key", name_in(item.front()))
          .close_object();
    }
  }

  std::string type_{default_type};
  std::optional<std::uint32_t> limit_;
};

class ListNames final : public ListingCommand {
 public:
  explicit ListNames(bool of_keys) : of_keys_(of_keys) {}

 private:
  Options own_options() override {
    Options own{{"--prefix", &prefix_, "Only the names that begin so", "TEXT"}};
    if (of_keys_) own.push_back({"BUCKET", &bucket_, "The bucket", "", true});
    return with_common(std::move(own));
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status named = check_bucket(type(), of_keys_ ? bucket_ : "any"); !named)
      return wrong_usage(named.error().message);
    const char* const field = of_keys_ ? "keys" : "buckets";
    Query query;
    query.add(field, "true");
    query.add("prefix", prefix_);
    return print_pages(client, (of_keys_ ? bucket_path(type(), bucket_) : type_path(type())) + "/" + field, query,
                       field);
  }

  bool of_keys_;
  std::string bucket_;
  std::string prefix_;
};

class QueryIndex final : public ListingCommand {
  Options own_options() override {
    return with_common({{"BUCKET", &bucket_, "The bucket", "", true},
                        {"INDEX", &index_, "Its name, which ends in _bin or _int; or $key", "", true},
                        {"TERM", &term_, "The term, or the first of a range", "", true},
                        {"LAST", &last_, "The last term of the range"},
                        {"--terms", &with_terms_, "Print each key's term before it"},
                        {"--regex", &pattern_, "Only the terms that contain a match", "RE"}});
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status named = check_bucket(type(), bucket_); !named) return wrong_usage(named.error().message);
    if (index_.empty() || term_.empty() || last_ == "") return wrong_usage("the index and its terms cannot be empty");
    Query query;
    const bool with_terms = with_terms_ && !index_.starts_with('$');
    if (with_terms) query.add("return_terms", "true");
    if (pattern_) query.add("term_regex", *pattern_);
    const std::string path = fmt::format("{}/index/{}/{}/{}", bucket_path(type(), bucket_), url_encode(index_),
                                         url_encode(term_), url_encode(last_.value_or(term_)));
    return print_pages(client, path, query, with_terms ? "results" : "keys");
  }

  std::string bucket_;
  std::string index_;
  std::string term_;
  std::optional<std::string> last_;
  std::optional<std::string> pattern_;
  bool with_terms_ = false;
};

}  // namespace

std::unique_ptr<Command> bucket_list_command() { return std::make_unique<ListNames>(false); }
std::unique_ptr<Command> keys_command() { return std::make_unique<ListNames>(true); }
std::unique_ptr<Command> index_command() { return std::make_unique<QueryIndex>(); }

}  // namespace dendro
