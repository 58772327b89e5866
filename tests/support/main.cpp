// logis_tests [GTEST FLAGS] [FOLDER]: runs every test, or those in one folder of tests/.
#include <gmock/gmock.h>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc < 2) return RUN_ALL_TESTS();

  const std::string folder = std::string("/tests/") + argv[1] + "/";
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  std::string filter;
  for (int s = 0; s < all.total_test_suite_count(); ++s) {
    const testing::TestSuite& suite = *all.GetTestSuite(s);
    for (int t = 0; t < suite.total_test_count(); ++t) {
      const testing::TestInfo& test = *suite.GetTestInfo(t);
      if (std::string_view(test.file()).find(folder) != std::string_view::npos)
        filter += std::string(suite.name()) + "." + test.name() + ":";
    }
  }
  if (filter.empty()) {
    std::cerr << "there are no tests in " << folder << "\n";
    return 1;
  }
  testing::GTEST_FLAG(filter) = filter;
  return RUN_ALL_TESTS();
}
