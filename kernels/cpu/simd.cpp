#include "kernels/cpu/simd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "kernels/cpu/buffer.hpp"
#include "kernels/leave_one_out.hpp"
#include "kernels/random.hpp"
#include "kernels/scalar.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace logis::kernels::cpu::HWY_NAMESPACE {

#define LOGIS_FORMULA HWY_INLINE
#include "kernels/cpu/vocabulary-inl.hpp"

#include "kernels/formulas-inl.hpp"

#define LOGIS_METHOD HWY_INLINE
#include "kernels/levels-inl.hpp"
#undef LOGIS_METHOD

#include "kernels/cpu/draws-inl.hpp"
#include "kernels/cpu/leave_one_out-inl.hpp"
#include "kernels/cpu/multiply-inl.hpp"
#include "kernels/cpu/normal_rows-inl.hpp"
#include "kernels/cpu/operands-inl.hpp"
#include "kernels/cpu/quantiles-inl.hpp"
#include "kernels/cpu/rows-inl.hpp"
#include "kernels/cpu/scoring-inl.hpp"
#undef LOGIS_FORMULA

// In double a single vector, since the few draws of an audit fill no more.
void sum_float_levels(const LevelJob<float>& job) { sum_levels<Bundle<float>>(job); }
void sum_double_levels(const LevelJob<double>& job) { sum_levels<Vector<double>>(job); }

const Loops* table() {
  static const Loops instance = {
    hwy::TargetName(HWY_TARGET),
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    HWY_TARGET <= HWY_AVX3_DL ? 3e11
    : HWY_TARGET == HWY_AVX3  ? 2.2e11
                              : 1.1e11,
    {multiply<Int16Pair>, quantise_row<false>, quantise_panel<false>},
#else
    3e10,
    {},
#endif
    {multiply<float>, copy_row<float>, copy_panel<float>},
    {multiply<double>, copy_row<double>, copy_panel<double>},
    {read_rows<float>, add_remainders<float>, probability_moments<float>, write_changes<float>,
     add_probabilities<float>, add_quadratics<float>, add_effect<float>, sum_float_levels, Bundle<float>::kCount},
    {read_rows<double>, add_remainders<double>, probability_moments<double>, write_changes<double>,
     add_probabilities<double>, add_quadratics<double>, add_effect<double>, sum_double_levels, kLanes<double>},
    kBundleVectors * kLanes<double>,
    multiply_sparse,
    dots,
    normal_probabilities,
    normal_quadratics,
    remainder_variances,
    newton_terms,
    scale_rows,
    add_log_likelihoods,
    add_column_sums,
    slope_changes,
    weight_under,
    central_interval,
    leave_row_out,
    normals,
  };
  return &instance;
}

#if HWY_TARGET == HWY_AVX3_DL
const Loops* crossed_table() {
  static const Loops instance = [] {
    Loops crossed = *table();
    crossed.instruction_set = "AVX3_DL_crossed";
    crossed.int16 = {multiply_crossed<Int16Pair>, quantise_row<true>, quantise_panel<true>, 1};
    return crossed;
  }();
  return &instance;
}
#endif

}  // namespace logis::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace logis::kernels::cpu {

namespace {

const Loops*& chosen() {
  static const Loops* loops = [] {
    const std::vector<const Loops*> usable = usable_loops();
    const char* wanted = std::getenv("LOGIS_INSTRUCTION_SET");  // NOLINT(concurrency-mt-unsafe): nothing here sets any
    const auto found =
        std::ranges::find(usable, std::string_view(wanted == nullptr ? "" : wanted), &Loops::instruction_set);
    return found == usable.end() ? usable.front() : *found;
  }();
  return loops;
}

}  // namespace

// Highway's own dispatch lives in its shared library, whose version 1.0 spends 3 ms timing a clock at every start.
std::vector<const Loops*> usable_loops() {
  std::vector<const Loops*> usable;
  const auto offer = [&](const Loops* (*table)(), bool runs_here) {
    if (table != nullptr && runs_here && std::ranges::count(usable, table()) == 0) usable.push_back(table());
  };
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool has_vnni = __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi2") &&
                        __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq");
  offer(HWY_CHOOSE_AVX3_DL(crossed_table), has_vnni && __builtin_cpu_is("amd"));
  offer(HWY_CHOOSE_AVX3_DL(table), has_vnni);
  offer(HWY_CHOOSE_AVX3(table),
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"));
  offer(HWY_CHOOSE_AVX2(table),
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"));
#endif
  offer(HWY_STATIC_DISPATCH(table), true);
  return usable;
}

const Loops& loops() { return *chosen(); }

void choose_loops(const Loops& loops) { chosen() = &loops; }

}  // namespace logis::kernels::cpu
#endif
