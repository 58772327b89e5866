#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>

namespace logis::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr size_t kBarWidth = 24;

std::array<char, PATH_MAX> partial_path;
std::atomic<bool> has_partial_file = false;
std::atomic<bool> progress_is_shown = false;

void write_error(std::string_view text) {
  [[maybe_unused]] const ssize_t ignored = write(STDERR_FILENO, text.data(), text.size());
}

extern "C" void stop(int signal_number) {
  if (has_partial_file) unlink(partial_path.data());
  if (progress_is_shown) write_error(kEraseLine);
  if (signal_number == SIGPIPE) _exit(has_partial_file ? kMachineFailed : kDone);
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

const std::string& other_than(const std::string& path, const std::vector<std::string>& inputs) {
  require_not_input(path, inputs);
  return path;
}

}  // namespace

void require_not_input(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code absent;
  const auto is_same = [&](const std::string& input) {
    return std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, absent);
  };
  if (std::filesystem::is_regular_file(path, absent) && std::ranges::any_of(inputs, is_same))
    refuse((path == kStandardOutput ? "standard output" : quote(path)) +
           " is an input of this command; name another output file");
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(ErrorKind::machine, "cannot write to standard output: " + std::generic_category().message(errno));
  }
}

Terminal::Terminal(bool quiet)
    : quiet_(quiet),
      shows_progress_(!quiet && isatty(STDERR_FILENO) != 0),
      next_update_(std::chrono::steady_clock::now() + 1s) {}

void Terminal::notice(std::string_view text) {
  if (!quiet_) warn(text);
}

void Terminal::warn(std::string_view text) {
  clear();
  write_error("logis: " + printable(text) + "\n");
}

void Terminal::progress(std::string_view stage, double done) {
  if (!shows_progress_ || std::chrono::steady_clock::now() < next_update_) return;
  next_update_ = std::chrono::steady_clock::now() + 100ms;
  progress_is_shown = true;
  const std::string filled(static_cast<size_t>(std::clamp(done, 0.0, 1.0) * kBarWidth), '#');
  const std::string bar =
      done < 0 ? "" : fmt::format("[{:<{}}] {:3.0f}% ", filled, kBarWidth, 100 * std::min(done, 1.0));
  write_error(fmt::format("{}{}{}", kEraseLine, bar, stage));
}

void Terminal::clear() {
  if (shows_progress_ && progress_is_shown.exchange(false)) write_error(kEraseLine);
}

Compute Terminal::warn_of_fallback(Compute compute) {
  compute.on_fallback = [](const Notice& notice) { Terminal(false).warn(notice.text()); };  // on any worker's thread
  return compute;
}

Compute Terminal::watch(Compute compute) {
  compute.progress = [this](const Progress& now) {
    progress(now.stage, now.done);
    return true;
  };
  return compute;
}

void handle_signals() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal_number, stop) == SIG_IGN && signal_number == SIGHUP) std::signal(SIGHUP, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, and is reported
}

GuardedFile::GuardedFile(const std::string& path, const std::vector<std::string>& inputs)
    : OutputFile(other_than(path, inputs)) {
  partial_path.at(temporary_path().string().copy(partial_path.data(), partial_path.size() - 1)) = '\0';
  has_partial_file = !temporary_path().empty();
}

GuardedFile::~GuardedFile() { has_partial_file = false; }

}  // namespace logis::cli
