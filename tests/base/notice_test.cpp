#include "host/base/messages.hpp"
#include "tests/support/support.hpp"

namespace logis::test {
namespace {

TEST(Notices, EachInterfaceSpellsAnOptionInItsOwnWay) {
  const Notice told = host::notice(NoticeCode::levels_pooled, "use {} or {}", host::option("pool-below"),
                                   host::option("missing", "drop"));
  EXPECT_EQ(told.text(), "use --pool-below or --missing drop");
  EXPECT_EQ(told.text(Wording::parameters), "use `pool_below` or `missing=\"drop\"`");
  EXPECT_EQ(told.option(), "pool-below");
  EXPECT_EQ(Notice{}.option(), "");
  EXPECT_STREQ(Error(ErrorKind::bad_input, told.marked).what(), "use --pool-below or --missing drop");
}

TEST(Notices, AUsersTextIsNeverTakenForAnOption) {
  for (const std::string& text : {std::string("it's --drop"), host::option("drop")}) {
    const Notice told = host::notice(NoticeCode::other, "column {}", quote(text));
    EXPECT_EQ(told.text(Wording::parameters), "column " + quote(text));
    EXPECT_EQ(told.option(), "");
  }
}

TEST(Notices, EveryCodeHasANameOfItsOwn) {
  for (int k = 0; k <= static_cast<int>(NoticeCode::unreliable); ++k)
    EXPECT_EQ(host::notice_code(name_of(static_cast<NoticeCode>(k))), static_cast<NoticeCode>(k));
  EXPECT_EQ(name_of(NoticeCode::separation), "separation");
  EXPECT_EQ(host::notice_code("from_a_later_release"), NoticeCode::other);
}

}  // namespace
}  // namespace logis::test
