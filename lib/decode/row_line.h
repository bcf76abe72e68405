#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "schema/table.h"
#include "stream/record.h"

namespace binlog {

// The members of a row line that hold columns.
enum class RowPart : uint8_t { kKey, kOldKey, kBefore, kAfter };

// Lays out the row lines of one table, whatever the values come from:
//
//   line.begin(out, Op::kInsert, identity, seq);
//   line.append_part(out, RowPart::kAfter, columns, [&](uint32_t column) { ... });
//   line.end(out, trailer);
class RowLine {
 public:
  explicit RowLine(const Table& table);

  // `identity` is the members between "table" and "seq", each after a comma.
  void begin(Buffer& out, Op op, std::string_view identity, uint64_t seq);

  // `append_value(column)` appends one JSON value to `out`, for each index in `columns`.
  template <typename AppendValue>
  void append_part(Buffer& out, RowPart part, std::span<const uint32_t> columns,
                   AppendValue append_value) {
    append_piece(out, part_labels_[static_cast<size_t>(part)]);
    const size_t brace = out.size();
    for (const uint32_t column : columns) {
      append_piece(out, column_labels_[column]);
      append_value(column);
    }
    if (columns.empty()) out.append(',');
    out.data()[brace] = '{';
    out.append('}');
  }

  // The value just written is the JSON document null, not SQL's NULL.
  void note_json_null(RowPart part, size_t column);
  // The value just written does not say all that `bytes` did. Warns, once for the table.
  void note_unconverted(RowPart part, size_t column, std::string_view bytes);
  // The after image leaves out a JSON column that has changed. The caller appends the edits to
  // the result. Warns, once for the table.
  Buffer& note_json_edits(size_t column);

  // Adds the notes, then `trailer` (members, each after a comma), and ends the line.
  void end(Buffer& out, std::string_view trailer);

 private:
  // Constant text, padded so that it can be copied in whole blocks.
  struct Piece {
    static constexpr size_t kBlock = 32;
    explicit Piece(std::string text = {});

    std::string padded;
    size_t size;
  };

  static void append_piece(Buffer& out, const Piece& piece) {
    const size_t size = piece.size;
    const char* const text = piece.padded.data();
    char* const at = out.room(size + Piece::kBlock);
    std::memcpy(at, text, Piece::kBlock);
    for (size_t done = Piece::kBlock; done < size; done += Piece::kBlock) {
      std::memcpy(at + done, text + done, Piece::kBlock);
    }
    out.commit(at + size);
  }
  void append_note_name(Buffer& notes, RowPart part, size_t column) const;

  std::string table_name_;
  std::array<Piece, 4> heads_;        // By Op.
  std::array<Piece, 4> part_labels_;  // By RowPart.
  std::vector<Piece> column_labels_;  // ,"name":
  Buffer json_nulls_;
  Buffer unconverted_;
  Buffer json_edits_;
  bool has_warned_of_bytes_ = false;
  bool has_warned_of_edits_ = false;
};

}  // namespace binlog
