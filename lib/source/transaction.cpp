#include "source/transaction.h"

namespace binlog {

void Transaction::advance(Position& position, bool starts_gtids) const {
  position.file = end;
  if (earlier_gtids) {
    if (!position.gtids) {
      if (starts_gtids) position.gtids = earlier_gtids;
    } else if (earlier_gtids->domains().empty()) {
      position.gtids->add(*earlier_gtids);
    }
  }
  if (!is_real()) return;
  position.time = time;
  if (!has_gtid) {
    position.gtids.reset();  // No set can say that this one is done.
  } else if (position.gtids) {
    position.gtids->add(gtid);
  }
}

}  // namespace binlog
