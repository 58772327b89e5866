// Standard output and error, progress, and signals.
#pragma once

#include <chrono>

#include "logis/logis.hpp"

namespace logis::cli {

enum ExitStatus { kDone = 0, kMachineFailed = 1, kBadInput = 2, kUnreliable = 3 };

[[noreturn]] inline void refuse(const std::string& message) { throw Error(ErrorKind::bad_input, message); }

/// To standard output. Throws if it cannot be written.
void print(std::string_view text);

/// Standard error.
class Terminal {
 public:
  explicit Terminal(bool quiet);
  ~Terminal() { clear(); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  void notice(std::string_view text);

  /// Even when quiet.
  void warn(std::string_view text);

  /// Shows once a second has passed, and only on a terminal. `done` is negative if unknown.
  void progress(std::string_view stage, double done);
  void clear();

  /// Reports the library's progress here.
  Compute watch(Compute compute);

  /// For work that has no summary to hold the notice.
  static Compute warn_of_fallback(Compute compute);

 private:
  bool quiet_;
  bool shows_progress_;
  std::chrono::steady_clock::time_point next_update_;
};

/// An interrupt then removes any partial file, and a closed pipe ends the program quietly.
void handle_signals();

inline constexpr const char* kStandardOutput = "/dev/stdout";

/// Compares the files themselves, whatever their names. An input may be - for standard input.
void require_not_input(const std::string& path, const std::vector<std::string>& inputs);

/// An output file that an interrupt removes. Only one may exist at a time.
class GuardedFile : public OutputFile {
 public:
  /// Refuses to replace one of the command's `inputs`.
  GuardedFile(const std::string& path, const std::vector<std::string>& inputs);
  ~GuardedFile();
  GuardedFile(const GuardedFile&) = delete;
  GuardedFile& operator=(const GuardedFile&) = delete;
};

}  // namespace logis::cli
