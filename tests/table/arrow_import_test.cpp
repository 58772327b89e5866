// The layouts that a producer may choose. tests/cli/test_stored_types.py takes every type from real producers.
#include "tests/support/arrow.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

TEST(ArrowImport, ASlicedBatchKeepsItsRowsAndSkipsWhatIsNotNeeded) {
  const Table table = table_of({number_column(" a ", {1, 2, 3, 4}), number_column("b", {5, 6, 7, 8})});
  ArrowBatch batch(table);
  batch.array.offset = 1;
  batch.array.length = 2;
  const Table found = import_table(batch.stream, [](const auto&) {
    return std::vector{ColumnNeed::values, ColumnNeed::none};
  });
  EXPECT_EQ(found.rows, 2);
  EXPECT_EQ(found.columns.at(0).name, "a");
  EXPECT_THAT(found.columns.at(0).numbers, testing::ElementsAre(2, 3));
  EXPECT_EQ(found.columns.at(1).type, ColumnType::unread);
}

TEST(ArrowImport, ADictionarysNullsAndLongIntegersSurvive) {
  const std::vector<std::int64_t> values{7, 9'007'199'254'740'993, 9'007'199'254'740'992};
  std::vector<std::int8_t> indices{0, 1, 99, 2, 0};
  const std::uint8_t valid = 0b11011;
  const void* value_buffers[] = {nullptr, values.data()};
  const void* index_buffers[] = {&valid, indices.data()};
  ArrowSchema value_type{.format = "l"};
  ArrowArray dictionary{.length = 3, .n_buffers = 2, .buffers = value_buffers};
  const ArrowSchema type{.format = "c", .dictionary = &value_type};
  const ArrowArray cells{
      .length = 4, .null_count = -1, .offset = 1, .n_buffers = 2, .buffers = index_buffers, .dictionary = &dictionary};

  const Column column = import_column("id", type, cells, ColumnNeed::values);
  EXPECT_TRUE(column.is_category);
  EXPECT_THAT(column.levels, testing::ElementsAre("7", "9007199254740993", "9007199254740992"));
  EXPECT_THAT(column.codes, testing::ElementsAre(1, -1, 2, 0));
  indices[1] = -1;
  EXPECT_THAT(error_of([&] { import_column("id", type, cells, ColumnNeed::values); }),
              testing::HasSubstr("code with no level"));
}

TEST(ArrowImport, WhatCannotBeReadIsNamed) {
  EXPECT_THAT(error_of([] { import_column("tags", {.format = "+l"}, {}, ColumnNeed::values); }),
              testing::HasSubstr("'tags' has a nested type"));
  ArrowBatch batch(Table{});
  batch.stream.get_next = [](ArrowArrayStream*, ArrowArray*) { return 5; };
  batch.stream.get_last_error = [](ArrowArrayStream*) { return "the disk is gone"; };
  EXPECT_THAT(error_of([&] { import_table(batch.stream, [](const auto&) { return std::vector<ColumnNeed>(); }); }),
              testing::HasSubstr("the disk is gone"));
}

}  // namespace
}  // namespace logis::test
