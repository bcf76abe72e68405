#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "transform/rules/cell.h"

namespace binlog {

// The part of Go's text/template that rules need; binlog-rules(5) lists it.
class GoTemplate {
 public:
  // Gets an index into names(). Its result need last only until the next call.
  using Lookup = std::function<Cell(size_t)>;

  // Throws Error on bad syntax, and on what is not supported.
  explicit GoTemplate(std::string_view text);
  ~GoTemplate();

  // The columns that it reads.
  const std::vector<std::string>& names() const { return names_; }
  void append(Buffer& out, const Lookup& lookup) const;

  struct Node;

 private:
  std::vector<std::string> names_;
  std::vector<Node> nodes_;
};

}  // namespace binlog
