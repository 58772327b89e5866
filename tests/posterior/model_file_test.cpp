#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/support/support.hpp"

namespace logis::test {
namespace {

/// As a later release might write it.
std::string with_section(std::string file, std::string_view name, std::string_view content) {
  const auto add_number = [&](std::uint64_t value) {
    file.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  file.resize(file.size() - sizeof(std::uint64_t));
  for (const std::string_view part : {name, content}) {
    add_number(part.size());
    file += part;
  }
  add_number(XXH64(file.data(), file.size(), 0));
  return file;
}

TEST(ModelFile, AnUnknownSectionIsKeptIfItMayBeSkippedAndRefusedIfNot) {
  const Model model = fit(Dataset::make(50, 2).view());
  const Model newer = Model::from_bytes(with_section(model.to_bytes(), "extra.note", "kept"));
  EXPECT_TRUE(all_near(newer.draws().values, model.draws().values, 0));
  EXPECT_THAT(newer.to_bytes(), testing::HasSubstr("kept"));
  EXPECT_THAT(error_of([&] { Model::from_bytes(with_section(model.to_bytes(), "groups", "")); }),
              testing::HasSubstr("needs a newer logis"));
  EXPECT_THAT(error_of([&] { Model::from_bytes(with_section(model.to_bytes(), "summary", "{}")); }),
              testing::HasSubstr("damaged"));
}

TEST(ModelFile, NoticesAndTheFaultKeepTheirCodesAndOptions) {
  Table table = Dataset::make(50, 2).table();
  table.columns[0].numbers[3] = NAN;
  const Model model = fit(table, {.target = "y"}, {.draws = 30});
  const Summary loaded = Model::from_bytes(model.to_bytes()).summary();
  EXPECT_EQ(loaded.notices.at(0).code, NoticeCode::rows_left_out);
  EXPECT_TRUE(loaded.notices == model.summary().notices);
  EXPECT_EQ(loaded.fault.value_or(Notice{}).option(), "draws");
  EXPECT_THAT(to_text(loaded, false, Wording::parameters), testing::HasSubstr("more `draws`"));
}

}  // namespace
}  // namespace logis::test
