#pragma once

#include <stdexcept>
#include <string>

#include "logis/notice.hpp"

namespace logis {

enum class ErrorKind {
  bad_input,      ///< The data, the options or a model file; the message names the place and the cure.
  machine,        ///< No usable GPU when one was demanded, a failed write, a failed self-check.
  out_of_memory,  ///< The job does not fit. Nothing is leaked, so a smaller job may follow.
  cancelled,      ///< The progress callback returned false.
};

class LOGIS_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message)
      : std::runtime_error(worded(message, Wording::flags)), kind_(kind), marked_(message) {}

  ErrorKind kind() const noexcept { return kind_; }

  /// The message, for `worded`. `what()` words it with flags.
  const std::string& marked() const noexcept { return marked_; }

 private:
  ErrorKind kind_;
  std::string marked_;
};

/// A GPU reported an error, ran out of memory, or gave a result that the host's check contradicts.
class LOGIS_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// A table is too large to encode at once. The same fit may succeed in parts.
class LOGIS_API TooManyRows : public Error {
 public:
  explicit TooManyRows(const std::string& message) : Error(ErrorKind::out_of_memory, message) {}
};

}  // namespace logis
