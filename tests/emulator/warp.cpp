// A warp is 32 fibers that take turns. At a collective operation each lane posts its operands and yields; by the time
// that it runs again, all have posted.
#include <cuda_fp16.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>

#include "tests/emulator/emulator.hpp"

namespace logis::emulator {
namespace {

using boost::context::fiber;

constexpr unsigned kLanes = 32;

struct Board {
  float a[16][16];
  float b[8][16];  // transposed
  std::uint64_t value[kLanes];
};

struct Warp {
  Position position{};
  std::array<fiber, kLanes> schedulers;
  std::array<unsigned, kLanes> operations{};
  std::array<Board, 2> boards{};  // a lane may post its next operands before the last lane has read these

  unsigned lane() const { return position.thread.x % kLanes; }
  Board& board() { return boards[operations[lane()]++ % 2]; }

  void wait_for_all() {
    fiber& scheduler = schedulers[lane()];
    scheduler = std::move(scheduler).resume();
  }
};

Warp warp;

void unpack(unsigned bits, float* two) {
  static const std::vector<float> kValues = [] {
    std::vector<float> values(65536);
    for (size_t i = 0; i < values.size(); ++i) values[i] = __half2float(__half_raw{static_cast<unsigned short>(i)});
    return values;
  }();
  two[0] = kValues[bits & 0xffffU];
  two[1] = kValues[bits >> 16U];
}

void run_warp(uint3 block, unsigned first_thread, const std::function<void()>& thread) {
  static boost::context::pooled_fixedsize_stack stacks(size_t{256} << 10U);
  std::array<fiber, kLanes> lanes;
  warp.operations = {};
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    lanes[lane] = fiber(std::allocator_arg, stacks, [&, lane](fiber&& scheduler) {
      warp.schedulers[lane] = std::move(scheduler);
      thread();
      return std::move(warp.schedulers[lane]);
    });
  }
  for (unsigned running = kLanes; running > 0;) {
    running = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      warp.position = {block, {first_thread + lane, 0, 0}};
      lanes[lane] = std::move(lanes[lane]).resume();
      running += lanes[lane] ? 1 : 0;
    }
    if (running % kLanes != 0) fail("some lanes of a warp left while others wait for them");
  }
}

}  // namespace

const Position& position() { return warp.position; }

void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.y > 65535 || threads % kLanes != 0 || threads > 1024)
    fail("an invalid grid");
  for (unsigned y = blocks.y; y-- > 0;) {
    for (unsigned x = blocks.x; x-- > 0;) {
      for (unsigned first = 0; first < threads; first += kLanes) run_warp({x, y, 0}, first, thread);
    }
  }
}

// The fragments of mma.m16n8k16, as the PTX manual lays them out.
void multiply_add(float (&c)[4], uint4 a, uint2 b) {
  const unsigned group = warp.lane() / 4;
  const unsigned k = warp.lane() % 4 * 2;
  Board& board = warp.board();
  unpack(a.x, &board.a[group][k]);
  unpack(a.y, &board.a[group + 8][k]);
  unpack(a.z, &board.a[group][k + 8]);
  unpack(a.w, &board.a[group + 8][k + 8]);
  unpack(b.x, &board.b[group][k]);
  unpack(b.y, &board.b[group][k + 8]);
  warp.wait_for_all();
  for (unsigned i = 0; i < 4; ++i) {
    float sum = c[i];
    for (unsigned j = 0; j < 16; ++j) sum += board.a[group + i / 2 * 8][j] * board.b[k + i % 2][j];
    c[i] = sum;
  }
}

std::uint64_t exchange(std::uint64_t value, int lane_mask) {
  Board& board = warp.board();
  board.value[warp.lane()] = value;
  warp.wait_for_all();
  return board.value[warp.lane() ^ static_cast<unsigned>(lane_mask)];
}

}  // namespace logis::emulator
