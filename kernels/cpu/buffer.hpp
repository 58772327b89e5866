#pragma once

#include <algorithm>
#include <memory>
#include <new>

#include "kernels/portable.hpp"

namespace logis::kernels::cpu {

/// The widest vector, and a cache line.
inline constexpr size_t kVectorBytes = 64;

/// A length that whole vectors of any instruction set cover.
template <class T>
constexpr size_t padded(size_t count) {
  return round_up(count, kVectorBytes / sizeof(T));
}

/// An aligned array of plain values, not initialised unless asked.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t count)
      : values_(static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t(kVectorBytes)))) {}
  Buffer(size_t count, T value) : Buffer(count) { std::fill_n(data(), count, value); }

  T* data() const { return values_.get(); }
  T& operator[](size_t i) const { return values_.get()[i]; }

 private:
  struct Release {
    void operator()(T* values) const { ::operator delete(values, std::align_val_t(kVectorBytes)); }
  };
  std::unique_ptr<T, Release> values_;
};

}  // namespace logis::kernels::cpu
