#include "kernels/cpu/simd.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "kernels/cpu/buffer.hpp"
#include "kernels/leave_one_out.hpp"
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

#include "kernels/cpu/draws-inl.hpp"
#include "kernels/cpu/multiply-inl.hpp"
#include "kernels/cpu/rows-inl.hpp"
#include "kernels/cpu/scoring-inl.hpp"
#undef LOGIS_FORMULA

const Loops* table() {
  static const Loops instance = {
    hwy::TargetName(HWY_TARGET),
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    {multiply<Int16Pair>, quantise_row, quantise_panel},
#else
    {},
#endif
    {multiply<float>, copy_row<float>, copy_panel<float>},
    {multiply<double>, copy_row<double>, copy_panel<double>},
    {read_rows<float>, add_remainders<float>, probability_moments<float>, distribution<float>,
     add_probabilities<float>},
    {read_rows<double>, add_remainders<double>, probability_moments<double>, distribution<double>,
     add_probabilities<double>},
    dot,
    newton_terms,
    scale_rows,
    add_log_likelihoods,
    survey_block,
    slope_changes,
    surprises,
    normals,
  };
  return &instance;
}

}  // namespace logis::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace logis::kernels::cpu {

HWY_EXPORT(table);

const Loops& loops() { return *HWY_DYNAMIC_DISPATCH(table)(); }

}  // namespace logis::kernels::cpu
#endif
