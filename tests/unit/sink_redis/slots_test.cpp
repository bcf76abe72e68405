#include "sink/redis/slots.h"

#include <gtest/gtest.h>

namespace binlog {

TEST(RedisSlots, HashAsTheClusterSpecificationSays) {
  EXPECT_EQ(Slots::hash("123456789"), 0x31C3);
  EXPECT_EQ(Slots::hash("foo{bar}{zap}"), Slots::hash("bar"));
  EXPECT_EQ(Slots::hash("foo{{bar}}zap"), Slots::hash("{bar"));
  EXPECT_NE(Slots::hash("foo{}{bar}"), Slots::hash("bar"));
}

TEST(RedisSlots, EachHasAKeyForTheSinkThatStaysTheSame) {
  const Slots cluster{.is_cluster = true};
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    ASSERT_EQ(cluster.of(cluster.own_key(slot, "copying:{x}")), slot);
  }
  EXPECT_EQ(cluster.own_key(9842, "position:a"), "binlog-sink:{1}position:a");
}

}  // namespace binlog
