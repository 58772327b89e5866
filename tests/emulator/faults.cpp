// Faults put into the emulated GPU on purpose.
#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/simd.hpp"
#include "tests/emulator/emulator.hpp"

namespace logis::emulator {
namespace {

/// About 1% of a float, and 10% of a double.
constexpr std::uint32_t kFlippedBit = 1U << 17U;

struct Fault {
  std::string name;
  size_t after = 0;
};

Fault first_fault() {
  const char* setting = std::getenv("LOGIS_EMULATED_FAULT");
  if (setting == nullptr) return {};
  set_cpu_seems_slow(true);
  const std::string text = setting;
  const size_t mark = text.find('@');
  return {text.substr(0, mark), mark == std::string::npos ? 0 : std::stoul(text.substr(mark + 1))};
}

Fault fault = first_fault();

}  // namespace

void set_fault(const std::string& name, size_t after) { fault = {name, after}; }

bool is_faulty(std::string_view name) {
  if (fault.name.empty() || name.find(fault.name) == std::string_view::npos) return false;
  if (fault.after == 0) return true;
  --fault.after;
  return false;
}

void set_cpu_seems_slow(bool slow) {
  static kernels::cpu::Loops loops = *kernels::cpu::usable_loops().front();
  loops.products_per_second = 1;
  kernels::cpu::choose_loops(slow ? loops : *kernels::cpu::usable_loops().front());
}

void run_spoilt(const std::vector<std::span<std::uint32_t>>& memory, const std::function<void()>& work) {
  std::vector<std::uint32_t> before;
  for (const std::span<std::uint32_t> block : memory) before.insert(before.end(), block.begin(), block.end());
  work();
  auto earlier = before.begin();
  for (const std::span<std::uint32_t> block : memory) {
    for (std::uint32_t& word : block) word ^= word != *earlier++ ? kFlippedBit : 0;
  }
}

}  // namespace logis::emulator
