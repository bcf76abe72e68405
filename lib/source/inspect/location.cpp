#include "source/inspect/location.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "source/file_log.h"
#include "source/locate.h"
#include "source/server_scan.h"
#include "stream/json_text.h"

namespace binlog {
namespace {

constexpr auto kWithoutRows = TransactionReader::Holds::kStatements;

// A series of binlogs, on a server or on disk.
struct LogSeries {
  using Visit = std::function<bool(Transaction&)>;
  using Names = std::vector<std::string>;

  Names names;
  // From the top of a file to the end of the series, while `visit` returns true.
  std::function<void(Names::const_iterator file, const Visit& visit)> scan;
  bool has_gtids = true;
  GtidSet unlogged;  // Done, though no file's head need say so.

  // To the first transaction that `is_next`. `see` gets all that comes before it.
  Location walk(Names::const_iterator file,
                const std::function<bool(const Transaction&, const Position&)>& is_next,
                const std::function<void(const Transaction&)>& see = {}) const {
    Location found{{.file = FilePosition{*file}}};
    Position& at = found.position;
    scan(file, [&](const Transaction& transaction) {
      if (transaction.is_real() && is_next(transaction, at)) {
        found.next.emplace(transaction);
        if (!transaction.has_gtid) at.gtids.reset();
        return false;
      }
      if (see) see(transaction);
      transaction.advance(at, has_gtids);
      if (transaction.earlier_gtids && at.gtids) at.gtids->add(unlogged);
      return !stop_requested();
    });
    if (stop_requested()) throw Interrupted{};
    return found;
  }

  // Reads no transaction: a server that has since turned GTIDs on refuses to send one that has
  // none.
  GtidSet gtids_before(const std::string& name) const {
    GtidSet gtids = unlogged;
    scan(std::ranges::find(names, name), [&](const Transaction& head) {
      if (head.earlier_gtids) gtids.add(*head.earlier_gtids);
      return !head.earlier_gtids && !head.is_real();
    });
    return gtids;
  }

  Location at_offset(const FilePosition& wanted) const {
    const auto file = std::ranges::find(names, wanted.file);
    if (file == names.end()) {
      throw Error{wanted.file + " is not among the binlogs", "give that file, under its own name"};
    }
    FilePosition boundary{wanted.file};
    uint64_t size = boundary.offset;
    Location found = walk(
        file, [&](const Transaction& next, const Position&) { return next.end > wanted; },
        [&](const Transaction& passed) {
          if (passed.start.file != wanted.file || passed.kind == Transaction::Kind::kHeartbeat) {
            return;
          }
          size = passed.start.offset + passed.bytes;
          if (size <= wanted.offset) boundary.offset = size;
        });
    const bool is_in_file = found.next && found.next->start.file == wanted.file;
    if (!is_in_file && wanted.offset > size) {
      throw Error{fmt::format("{} ends at {}, before {}", wanted.file, size, wanted.offset)};
    }
    found.is_inside = is_in_file && found.next->start < wanted;
    found.position.file = found.is_inside ? found.next->start : boundary;
    return found;
  }

  Location after(const GtidSet& wanted) const {
    const auto holds = [&](const Position& at) { return at.gtids && at.gtids->contains(wanted); };
    const auto later = std::partition_point(names.begin(), names.end(), [&](const auto& name) {
      return !gtids_before(name).contains(wanted);
    });
    Location found = walk(later == names.begin() ? later : later - 1,
                          [&](const Transaction&, const Position& at) { return holds(at); });
    if (!holds(found.position)) {
      throw Error{"the binlogs end before all of gtid:" + excerpt(wanted.text(), 200),
                  "they have not got those transactions, or were written with GTIDs off"};
    }
    if (later == names.begin() && !wanted.contains(*found.position.gtids)) {
      throw Error{fmt::format("gtid:{} lies before {}, the earliest binlog",
                              excerpt(wanted.text(), 200), names.front())};
    }
    return found;
  }
};

LogSeries series_of_files(const std::vector<std::string>& paths) {
  const FileLog checks_order{paths, false};
  LogSeries series;
  for (const std::string& path : paths) {
    struct stat facts {};
    if (path == "-" || (stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode))) {
      throw UsageError{fmt::format("cannot search {}, which is not a file", log_name_of(path)),
                       "save it to a file first"};
    }
    series.names.push_back(log_name_of(path));
  }
  return series;
}

}  // namespace

TransactionLabel::TransactionLabel(const Transaction& transaction)
    : start{transaction.start},
      end{transaction.end},
      gtid{transaction.has_gtid ? transaction.gtid.text() : ""},
      time{transaction.time} {}

Location find_location(Server& server, const Bound& bound) {
  if (bound.kind != Bound::Kind::kFile && bound.kind != Bound::Kind::kGtids) {
    Location found{locate(server, bound)};
    scan_log(server, found.position, server.log_end(), kWithoutRows, [&](const Transaction& next) {
      if (next.is_real()) found.next.emplace(next);
      return !next.is_real();
    });
    return found;
  }
  LogSeries series{.has_gtids = server.has_gtids()};
  for (LogFile& log : server.logs()) series.names.push_back(std::move(log.name));
  if (server.has_gtids() && !server.dialect().mariadb) series.unlogged = server.purged_gtids();
  series.scan = [&](auto file, const LogSeries::Visit& visit) {
    scan_log(server, {server.identity(), FilePosition{*file}}, server.log_end(), kWithoutRows,
             visit);
  };
  if (bound.kind == Bound::Kind::kGtids) {
    if (!server.has_gtids()) throw Error{server.address() + " has GTIDs off"};
    return series.after(bound.gtids);
  }
  require_offset_on(server, bound.file);
  return series.at_offset(bound.file);
}

Location find_location(const std::vector<std::string>& paths, const Bound& bound) {
  LogSeries series = series_of_files(paths);
  const LogSeries::Names& names = series.names;
  series.scan = [&](auto file, const LogSeries::Visit& visit) {
    FileLog log{{paths.begin() + (file - names.begin()), paths.end()}, false};
    TransactionReader reader{log, kWithoutRows};
    for (Transaction* read; (read = reader.next()) != nullptr && visit(*read);) {
    }
  };
  switch (bound.kind) {
    case Bound::Kind::kNow:
      return series.walk(names.end() - 1,
                         [](const Transaction&, const Position&) { return false; });
    case Bound::Kind::kEarliest:
      return series.at_offset({names.front()});
    case Bound::Kind::kFile:
      return series.at_offset(
          {bound.file.file.empty() ? names.front() : log_name_of(bound.file.file),
           bound.file.offset});
    case Bound::Kind::kGtids:
      return series.after(bound.gtids);
    case Bound::Kind::kTime:
      break;
  }
  const auto later = std::partition_point(paths.begin() + 1, paths.end(), [&](const auto& path) {
    return FileLog{{path}, false}.next()->seconds * kMicrosPerSecond + kClockSlack <= bound.time;
  });
  return series.walk(
      names.begin() + (later - paths.begin() - 1),
      [&](const Transaction& next, const Position&) { return next.is_from(bound.time); });
}

std::string Location::text() const {
  std::string lines;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) lines += fmt::format("{:<16}{}\n", name, value);
  };
  add("position", position.file->text());
  if (position.gtids) add("gtid set", position.gtids->text());
  if (position.time) add("last commit", format_time(*position.time));
  if (!next) return lines;
  add(is_inside ? "inside" : "next",
      fmt::format("the transaction from {} to {}", next->start.text(), next->end.text()));
  add("  its gtid", next->gtid);
  add("  its commit", format_time(next->time));
  return lines;
}

std::string Location::json() const {
  Buffer out;
  JsonObject line{out};
  line.text("pos", position.file->text());
  if (position.gtids) line.text("gtid_set", position.gtids->text());
  if (position.time) line.text("ts", format_time(*position.time));
  if (is_inside) line.boolean("inside", true);
  if (next) {
    JsonObject member{line.member("next")};
    member.text("pos", next->start.text()).text("end", next->end.text());
    if (!next->gtid.empty()) member.text("gtid", next->gtid);
    member.text("ts", format_time(next->time)).close();
  }
  line.close_line();
  return out.str();
}

}  // namespace binlog
