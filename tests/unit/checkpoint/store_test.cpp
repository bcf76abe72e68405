#include "checkpoint/store.h"

#include <fstream>
#include <random>
#include <thread>

#include "helpers/expect.h"

namespace binlog {
namespace {

class StoreTest : public testing::Test {
 protected:
  static Position at(uint64_t offset) { return {.file = FilePosition{"binlog.000001", offset}}; }
  void commit(const CheckpointChange& change) { store->commit(store->revision(), change); }
  std::string content() const { return read_file(store->name(), 1 << 20); }

  ScratchFolder folder;
  std::unique_ptr<CheckpointStore> store = open_store(folder.path("c"));
};

// Too long for the file's header.
GtidSet many_origins(int count) {
  GtidSet set;
  for (int i = 0; i < count; ++i) {
    set.add("3e11fa47-71ca-11e1-9e33-c80aa9429" + std::to_string(100 + i), {1, 7});
  }
  return set;
}

uint64_t bytes_written_by_this_process() {
  std::ifstream counters{"/proc/self/io"};
  std::string name;
  uint64_t count = 0;
  while (counters >> name >> count && name != "wchar:") continue;
  return count;
}

TEST_F(StoreTest, CommitsOnlyAgainstTheStoredRevision) {
  EXPECT_EQ(store->load().revision, 0U);
  EXPECT_EQ(store->commit(0, {at(10)}), 1U);
  EXPECT_THROW(store->commit(0, {at(20)}), ConflictError);
  EXPECT_THROW(store->commit(2, {at(20)}), ConflictError);
  EXPECT_EQ(store->load().position, at(10));
}

TEST_F(StoreTest, OneOfRacingCommitsWins) {
  std::atomic<uint64_t> wins = 0;
  const auto race = [&] {
    const auto own = open_store(store->name());
    for (uint64_t revision = 0; revision < 20; ++revision) {
      wins += error_of([&] { own->commit(revision, {at(revision)}); }).empty();
    }
  };
  std::thread rival{race};
  race();
  rival.join();
  EXPECT_EQ(wins, 20U);
  EXPECT_EQ(store->revision(), 20U);
}

TEST_F(StoreTest, EveryNameOfAFileSharesOneLeader) {
  std::filesystem::create_symlink("c", folder.path("link"));
  const auto other = open_store(folder.path("link"));
  auto lease = store->try_lead(CheckpointStore::Role::kSupervisor);
  EXPECT_TRUE(lease->is_held());
  EXPECT_FALSE(other->try_lead(CheckpointStore::Role::kSupervisor));
  EXPECT_TRUE(other->leader());
  lease.reset();
  EXPECT_FALSE(other->leader());
  EXPECT_TRUE(other->try_lead(CheckpointStore::Role::kSupervisor));
}

TEST_F(StoreTest, LoadsWhatRandomChangesAddUpTo) {
  std::mt19937 random{1};
  Checkpoint model;
  for (uint64_t i = 0; i < 200; ++i) {
    CheckpointChange change;
    if (random() % 4 != 0) change.position = at(i);
    if (change.position && random() % 3 == 0) change.position->gtids = many_origins(random() % 15);
    if (random() % 40 == 0) change.dropped_prefixes = {"1"};
    for (auto left = random() % 3; left > 0; --left) {
      auto& value = change.state[std::to_string(random() % 20)];
      if (random() % 4 != 0) value = std::string(random() % 4000, 'x') + "\"\n\\é";
    }
    commit(change);
    change.apply_to(model);
    const Checkpoint loaded = store->load();
    ASSERT_TRUE(loaded.position == model.position && loaded.state == model.state) << i;
  }
  EXPECT_LT(content().size(), 150'000U);
}

TEST_F(StoreTest, DoesNotRewriteAnUnchangedCatalog) {
  CheckpointChange catalog{at(4)};
  for (int i = 0; i < 10'000; ++i) catalog.state[std::to_string(i)] = std::string(2000, 'x');
  commit(catalog);
  const uint64_t before = bytes_written_by_this_process();
  for (uint64_t i = 0; i < 20; ++i) {
    Position position = at(i);
    if (i % 2 == 0) position.gtids = many_origins(20);
    commit({position, {}, {{"cursor", std::to_string(i)}}});
  }
  EXPECT_THAT(bytes_written_by_this_process() - before,
              testing::AllOf(testing::Gt(0U), testing::Lt(40'000U)));
  EXPECT_EQ(store->load().state.size(), 10'001U);
}

TEST_F(StoreTest, IgnoresLinesThatACrashLeftUncounted) {
  commit({at(4), {}, {{"catalog", std::string(20'000, 'x')}}});
  std::ofstream{store->name(), std::ios::app} << R"({"name":"torn","value":"xxxxxxxxxxxxxxxxxxx)";
  EXPECT_EQ(store->load().state.size(), 1U);
  commit({at(5), {}, {{"a", "b"}}});
  EXPECT_EQ(store->load().state.size(), 2U);
}

TEST_F(StoreTest, NoticesEveryTruncationAndEveryChangedByte) {
  commit({at(4), {}, {{"a", "b"}}});
  const std::string good = content();
  for (size_t i = 0; i < good.size(); ++i) {
    std::string changed = good;
    changed[i] ^= 1;
    for (const std::string& damaged : {good.substr(0, i), changed}) {
      std::ofstream{store->name()} << damaged;
      EXPECT_ERROR(store->load(), "is damaged") << i;
    }
  }
}

TEST_F(StoreTest, ReadsFormat1AndRefusesALaterOne) {
  const Checkpoint stored = open_store("fixtures/checkpoint/format-1.ckpt")->load();
  EXPECT_EQ(stored.revision, 3U);
  EXPECT_EQ(stored.position.file, (FilePosition{"binlog.000042", 5'000'000'000}));
  EXPECT_EQ(stored.position.gtids, GtidSet::parse("0-1-17"));
  EXPECT_EQ(stored.position.server, "mariadb:1");
  EXPECT_EQ(stored.position.time, parse_time("2026-01-05T10:00:00Z"));
  EXPECT_EQ(stored.state, (State{{"long", std::string(17'000, '0')}, {"note", "é\n"}}));

  folder.write("c", R"({"binlog_checkpoint":2,"revision":1})");
  EXPECT_ERROR(store->load(), "has format 2");
}

}  // namespace
}  // namespace binlog
