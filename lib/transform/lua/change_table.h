#pragma once

#include <string>
#include <vector>

#include "transform/lua/lua_values.h"
#include "transform/lua/row_shapes.h"
#include "transform/row_line.h"

namespace binlog {

// Pushes a row line as the table that transform() gets.
void push_change(lua_State* lua, const Record& row);

// Turns the tables that transform() returns into lines.
class ScriptedLineWriter {
 public:
  RowShapes& shapes() { return shapes_; }

  // The table at `index` takes from `origin` what it does not say. `part` tells it from the other
  // changes made of that row, if there are any.
  void append(Buffer& out, lua_State* lua, int index, const Record& origin,
              std::optional<size_t> part);

 private:
  struct Image {
    Buffer text;
    Fields fields;
  };

  void read_images(int change, Op op);
  void read_image(Image& image, int table, JsonValue original);
  void write_decimals_as_text(int table);
  void read_key_names(int change);
  void write_key(Buffer& key, const Image& image, const Image& fallback) const;
  RowNotes kept_notes() const;

  lua_State* lua_ = nullptr;
  const Record* origin_ = nullptr;
  RowShapes shapes_;
  LuaJsonWriter json_;
  Image before_;
  Image after_;
  std::vector<std::string> key_names_;
  Buffer key_;
  Buffer old_key_;
};

}  // namespace binlog
