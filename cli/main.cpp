#include <malloc.h>
#include <sys/resource.h>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace logis;
  // Batches are a few megabytes each. By default every one would go back to the system, to be faulted in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // Each thread's arena, and Arrow's own allocator, would reserve much of a limited address space.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    mallopt(M_ARENA_MAX, 1);
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
    setenv("OMP_THREAD_LIMIT", std::to_string(thread_count(0)).c_str(), 0);  // which sizes Arrow's pool
  }
  cli::handle_signals();
  try {
    cli::Arguments arguments;
    const cli::Command command = cli::parse_arguments(argc, argv, arguments);
    cli::Terminal terminal(arguments.quiet);
    if (command == nullptr) return cli::kDone;
    cli::require_not_input(cli::kStandardOutput, arguments.inputs());
    return command(arguments, terminal);
  } catch (const Error& error) {
    cli::Terminal(false).warn(std::string("error: ") + error.what());
    const bool is_machine = error.kind() == ErrorKind::machine || dynamic_cast<const DeviceError*>(&error) != nullptr;
    return is_machine ? cli::kMachineFailed : cli::kBadInput;
  } catch (const std::bad_alloc&) {
    cli::Terminal(false).warn("error: the machine ran out of memory");
  } catch (const std::exception& error) {
    cli::Terminal(false).warn(std::string("error: ") + error.what());
  }
  return cli::kMachineFailed;
}
