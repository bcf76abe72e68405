#include <curl/curl.h>
#include <fmt/core.h>

#include <map>

#include "base/error.h"
#include "base/log.h"
#include "base/url.h"
#include "transform/lua/interpreter.h"
#include "transform/lua/lua_values.h"
#include "transform/lua_host/remote_module.h"

namespace binlog {
namespace {

constexpr size_t kResponseLimit = 64 << 20;

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// A table's entries as text, sorted by name. What is not a string is written as JSON.
std::map<std::string, std::string> named_texts(lua_State* lua, int table) {
  std::map<std::string, std::string> texts;
  if (lua_isnoneornil(lua, table)) return texts;
  luaL_checktype(lua, table, LUA_TTABLE);
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    luaL_argcheck(lua, lua_type(lua, -2) == LUA_TSTRING, table, "its keys must be strings");
    Buffer value;
    if (lua_type(lua, -1) == LUA_TSTRING) {
      value.append(text_at(lua, -1));
    } else {
      LuaJsonWriter{}.append(value, lua, -1);
    }
    texts.emplace(text_at(lua, -2), value.view());
  }
  return texts;
}

HeaderList header_list(lua_State* lua, int table) {
  // Without this, curl waits a second before it sends a large body.
  HeaderList list{curl_slist_append(nullptr, "Expect:"), curl_slist_free_all};
  for (const auto& [name, value] : named_texts(lua, table)) {
    const std::string line = value.empty() ? name + ";" : fmt::format("{}: {}", name, value);
    if (line.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos) {
      throw Error{fmt::format("the header '{}' holds a line end or a zero byte", excerpt(name))};
    }
    if (curl_slist_append(list.get(), line.c_str()) == nullptr) throw std::bad_alloc{};
  }
  return list;
}

// A string goes as it is, a table as a form.
std::string request_body(lua_State* lua, int index) {
  if (lua_type(lua, index) == LUA_TSTRING) return std::string{text_at(lua, index)};
  std::vector<std::string> pairs;
  for (const auto& [name, value] : named_texts(lua, index)) {
    pairs.push_back(percent_encoded(name) + "=" + percent_encoded(value));
  }
  return join(pairs, "&");
}

size_t take_response(char* bytes, size_t /*one*/, size_t size, void* response) {
  auto& body = *static_cast<Buffer*>(response);
  if (body.size() + size > kResponseLimit) return 0;
  body.append({bytes, size});
  return size;
}

class HttpModule : public RemoteModule {
 public:
  explicit HttpModule(Duration timeout) : timeout_{timeout} {}

  void open(lua_State* lua) override {
    lua_newtable(lua);
    for (const char* name : {"get", "delete", "post", "put"}) {
      lua_pushlightuserdata(lua, this);
      push_text(lua, to_upper(name));
      lua_pushcclosure(lua, guarded<request>, 2);
      lua_setfield(lua, -2, name);
    }
    lua_pushcfunction(lua, guarded<escape>);
    lua_setfield(lua, -2, "escape");
    provide_module(lua, "httpOps");
  }

 private:
  static int request(lua_State* lua) {
    return self_of<HttpModule>(lua).perform(lua, lua_tostring(lua, lua_upvalueindex(2)));
  }

  static int escape(lua_State* lua) {
    luaL_checkstring(lua, 1);
    push_text(lua, percent_encoded(text_at(lua, 1)));
    return 1;
  }

  // One handle serves all requests, so connections are kept.
  CURL* fresh_handle() {
    if (!handle_) handle_.reset(curl_easy_init());
    if (!handle_) throw Error{"cannot start libcurl"};
    CURL* curl = handle_.get();
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_.count()));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_response);
    return curl;
  }

  int perform(lua_State* lua, std::string_view method) {
    const char* url = luaL_checkstring(lua, 1);
    const bool has_body = method.starts_with('P');
    const HeaderList headers = header_list(lua, 2);
    const std::string body = has_body ? request_body(lua, 3) : "";
    Buffer response;
    CURL* curl = fresh_handle();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.data());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response);
    if (has_body) {
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
    }

    outage.clear();
    if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) return fail(lua, code);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    lua_createtable(lua, 0, 2);
    lua_pushinteger(lua, status);
    lua_setfield(lua, -2, "status_code");
    push_text(lua, response.view());
    lua_setfield(lua, -2, "body");
    return 1;
  }

  // No message has the URL, which may hold a password.
  int fail(lua_State* lua, CURLcode code) {
    const std::string cause = code == CURLE_WRITE_ERROR
                                  ? "the response is larger than " + format_size(kResponseLimit)
                                  : curl_easy_strerror(code);
    if (code != CURLE_WRITE_ERROR && code != CURLE_URL_MALFORMAT &&
        code != CURLE_UNSUPPORTED_PROTOCOL) {
      outage = cause;
    }
    log_warning("httpOps: " + cause);
    return return_failure(lua, cause);
  }

  Duration timeout_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

}  // namespace

std::unique_ptr<RemoteModule> make_http_module(Duration timeout) {
  return std::make_unique<HttpModule>(timeout);
}

}  // namespace binlog
