// logis_twice ARGUMENTS: runs a command twice in one process, for cases.py. The second run finds CUDA started.
#include "cli/commands.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): ending with the message is all that it could do
  using namespace logis::cli;
  ExitStatus status = kDone;
  for (int run = 0; run < 2 && status == kDone; ++run) {
    Arguments arguments;
    const Command command = parse_arguments(argc, argv, arguments);
    Terminal terminal(true);
    status = command(arguments, terminal);
  }
  return status;
}
