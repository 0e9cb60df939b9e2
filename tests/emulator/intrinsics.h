/* CUDA's functions of a single thread, for the emulator; language.h includes this. */
#ifndef GP_EMULATOR_INTRINSICS_H
#define GP_EMULATOR_INTRINSICS_H

#define GP_INTRINSIC(Result, name, parameters, value)                                              \
    static inline Result name parameters {                                                         \
        return value;                                                                              \
    }

/* --- Loads and stores. The barrier keeps a load that polls inside its loop. */

template <class T>
static inline T __ldg(const T *address) {
    return *address;
}

template <class T>
static inline T __ldcg(const T *address) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return *address;
}

template <class T>
static inline void __stcg(T *address, gp_emulator::same<T> value) {
    *address = value;
}

#define __ldca __ldg
#define __ldcs __ldg
#define __ldlu __ldg
#define __ldcv __ldcg
#define __stcs __stcg
#define __stwb __stcg
#define __stwt __stcg
#define __trap abort

/* --- Minima and maxima. A GPU passes over a NaN, and puts -0 below +0. */

namespace gp_emulator {

template <class T>
static inline T least(T a, T b) {
    if constexpr (std::is_floating_point_v<T>)
        return a < b || b != b || (a == b && signbit(a)) ? a : b;
    else
        return a < b ? a : b;
}

template <class T>
static inline T greatest(T a, T b) {
    if constexpr (std::is_floating_point_v<T>)
        return -least(-a, -b);
    else
        return a > b ? a : b;
}

} // namespace gp_emulator

template <class A, class B, class T = decltype(A() + B())>
static inline T min(A a, B b) {
    return gp_emulator::least<T>(a, b);
}

template <class A, class B, class T = decltype(A() + B())>
static inline T max(A a, B b) {
    return gp_emulator::greatest<T>(a, b);
}

#define fminf gp_emulator::least<float>
#define fmaxf gp_emulator::greatest<float>
GP_INTRINSIC(unsigned, umin, (unsigned a, unsigned b), min(a, b))
GP_INTRINSIC(unsigned, umax, (unsigned a, unsigned b), max(a, b))
GP_INTRINSIC(long long, llmin, (long long a, long long b), min(a, b))
GP_INTRINSIC(long long, llmax, (long long a, long long b), max(a, b))
GP_INTRINSIC(unsigned long long, ullmin, (uint64_t a, uint64_t b), min(a, b))
GP_INTRINSIC(unsigned long long, ullmax, (uint64_t a, uint64_t b), max(a, b))
GP_INTRINSIC(int, __vimin3_s32, (int a, int b, int c), min(min(a, b), c))
GP_INTRINSIC(int, __vimax3_s32, (int a, int b, int c), max(max(a, b), c))
GP_INTRINSIC(unsigned, __vimin3_u32, (unsigned a, unsigned b, unsigned c), min(min(a, b), c))
GP_INTRINSIC(unsigned, __vimax3_u32, (unsigned a, unsigned b, unsigned c), max(max(a, b), c))
GP_INTRINSIC(int, __viaddmin_s32, (int a, int b, int c), min(gp_emulator::sum(a, b), c))
GP_INTRINSIC(int, __viaddmax_s32, (int a, int b, int c), max(gp_emulator::sum(a, b), c))
GP_INTRINSIC(unsigned, __viaddmin_u32, (unsigned a, unsigned b, unsigned c), min(a + b, c))
GP_INTRINSIC(unsigned, __viaddmax_u32, (unsigned a, unsigned b, unsigned c), max(a + b, c))

/* --- Bits and integers. */

GP_INTRINSIC(int, __popc, (unsigned x), __builtin_popcount(x))
GP_INTRINSIC(int, __popcll, (uint64_t x), __builtin_popcountll(x))
GP_INTRINSIC(int, __clz, (unsigned x), x ? __builtin_clz(x) : 32)
GP_INTRINSIC(int, __clzll, (uint64_t x), x ? __builtin_clzll(x) : 64)
GP_INTRINSIC(int, __ffs, (int x), __builtin_ffs(x))
GP_INTRINSIC(int, __ffsll, (int64_t x), __builtin_ffsll(x))
GP_INTRINSIC(unsigned, __umulhi, (unsigned a, unsigned b), uint64_t(a) * b >> 32)
GP_INTRINSIC(int, __mulhi, (int a, int b), int64_t(a) * b >> 32)
GP_INTRINSIC(unsigned long long, __umul64hi, (uint64_t a, uint64_t b), __uint128_t(a) * b >> 64)
GP_INTRINSIC(long long, __mul64hi, (int64_t a, int64_t b), __int128_t(a) * b >> 64)
GP_INTRINSIC(unsigned, __umul24, (unsigned a, unsigned b), (a & 0xFFFFFF) * (b & 0xFFFFFF))
GP_INTRINSIC(unsigned, __usad, (unsigned a, unsigned b, unsigned c), max(a, b) - min(a, b) + c)
GP_INTRINSIC(unsigned, __sad, (int a, int b, unsigned c), llabs(int64_t(a) - b) + c)
GP_INTRINSIC(unsigned, __funnelshift_lc, (unsigned low, unsigned high, unsigned shift),
             (uint64_t(high) << 32 | low) << min(shift, 32U) >> 32)
GP_INTRINSIC(unsigned, __funnelshift_rc, (unsigned low, unsigned high, unsigned shift),
             (uint64_t(high) << 32 | low) >> min(shift, 32U))
GP_INTRINSIC(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned shift),
             __funnelshift_lc(low, high, shift & 31))
GP_INTRINSIC(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned shift),
             __funnelshift_rc(low, high, shift & 31))

static inline unsigned __brev(unsigned x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F));
}
GP_INTRINSIC(unsigned long long, __brevll, (uint64_t x),
             uint64_t(__brev(x)) << 32 | __brev(x >> 32))

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
    return result;
}

/* The position of the offset'th set bit, counting up (or down, if negative) from `base`. */
static inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0)
        return mask >> base & 1 ? base : ~0U;
    int step = offset > 0 ? 1 : -1;
    for (unsigned at = base; at < 32; at += step)
        if (mask >> at & 1 && (offset -= step) == 0)
            return at;
    return ~0U;
}

/* --- Conversions. Those to integers saturate; a NaN becomes 0 from float to 32 bits, and
 * otherwise the highest bit alone. */

GP_INTRINSIC(int, __float_as_int, (float x), gp_emulator::reinterpret<int>(x))
GP_INTRINSIC(unsigned, __float_as_uint, (float x), gp_emulator::reinterpret<unsigned>(x))
GP_INTRINSIC(float, __int_as_float, (int x), gp_emulator::reinterpret<float>(x))
GP_INTRINSIC(float, __uint_as_float, (unsigned x), gp_emulator::reinterpret<float>(x))
GP_INTRINSIC(long long, __double_as_longlong, (double x), gp_emulator::reinterpret<long long>(x))
GP_INTRINSIC(double, __longlong_as_double, (long long x), gp_emulator::reinterpret<double>(x))
GP_INTRINSIC(int, __double2hiint, (double x), __double_as_longlong(x) >> 32)
GP_INTRINSIC(int, __double2loint, (double x), __double_as_longlong(x))
GP_INTRINSIC(double, __hiloint2double, (unsigned high, unsigned low),
             __longlong_as_double(uint64_t(high) << 32 | low))

namespace gp_emulator {

template <class To, class From>
static inline To saturate(From whole) {
    using limits = std::numeric_limits<To>;
    if (whole != whole)
        return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : To(uint64_t{1} << (8 * sizeof(To) - 1));
    if (whole <= From(limits::min()))
        return limits::min();
    return whole >= From(limits::max()) ? limits::max() : To(whole);
}

} // namespace gp_emulator

#define GP_CONVERSIONS(Real, name, Whole)                                                          \
    GP_INTRINSIC(Whole, __##Real##2##name##_rn, (Real x), gp_emulator::saturate<Whole>(rint(x)))   \
    GP_INTRINSIC(Whole, __##Real##2##name##_rz, (Real x), gp_emulator::saturate<Whole>(trunc(x)))  \
    GP_INTRINSIC(Whole, __##Real##2##name##_rd, (Real x), gp_emulator::saturate<Whole>(floor(x)))  \
    GP_INTRINSIC(Whole, __##Real##2##name##_ru, (Real x), gp_emulator::saturate<Whole>(ceil(x)))   \
    GP_INTRINSIC(Real, __##name##2##Real##_rn, (Whole x), Real(x))
GP_CONVERSIONS(float, int, int)
GP_CONVERSIONS(float, uint, unsigned)
GP_CONVERSIONS(float, ll, long long)
GP_CONVERSIONS(float, ull, unsigned long long)
GP_CONVERSIONS(double, int, int)
GP_CONVERSIONS(double, uint, unsigned)
GP_CONVERSIONS(double, ll, long long)
GP_CONVERSIONS(double, ull, unsigned long long)
#undef GP_CONVERSIONS
GP_INTRINSIC(float, __double2float_rn, (double x), float(x))

/* --- Arithmetic that rounds to nearest. The approximate functions (__expf, __fdividef, rsqrtf) are
 * left out, because the CPU cannot give their bits. */

#define GP_ARITHMETIC(letter, Real)                                                                \
    GP_INTRINSIC(Real, __##letter##add_rn, (Real a, Real b), a + b)                                \
    GP_INTRINSIC(Real, __##letter##sub_rn, (Real a, Real b), a - b)                                \
    GP_INTRINSIC(Real, __##letter##mul_rn, (Real a, Real b), (a * b))                              \
    GP_INTRINSIC(Real, __##letter##div_rn, (Real a, Real b), a / b)                                \
    GP_INTRINSIC(Real, __##letter##rcp_rn, (Real x), 1 / x)                                        \
    GP_INTRINSIC(Real, __##letter##sqrt_rn, (Real x), sqrt(x))
GP_ARITHMETIC(f, float)
GP_ARITHMETIC(d, double)
#undef GP_ARITHMETIC
GP_INTRINSIC(float, __fmaf_rn, (float a, float b, float c), fmaf(a, b, c))
GP_INTRINSIC(double, __fma_rn, (double a, double b, double c), fma(a, b, c))
GP_INTRINSIC(float, __saturatef, (float x), x > 0 ? min(x, 1.0F) : 0)

/* --- Two or four samples in a word. */

namespace gp_emulator {

template <class Part>
static inline int part(unsigned word, int index) {
    return Part(word >> 8 * sizeof(Part) * index);
}

template <class Part>
static inline int clamp(int value) {
    return min(max(value, std::numeric_limits<Part>::min()), std::numeric_limits<Part>::max());
}

/* The sum of a's parts times as many of b's bytes, from byte `first` on. */
template <class Part, class Byte>
static inline unsigned dot(unsigned a, unsigned b, int first) {
    unsigned total = 0;
    for (int i = 0; i < int(4 / sizeof(Part)); i++)
        total += part<Part>(a, i) * part<Byte>(b, first + i);
    return total;
}

} // namespace gp_emulator

#define GP_PACKED(name, Part, value)                                                               \
    static inline unsigned name(unsigned left, unsigned right) {                                   \
        using T = Part;                                                                            \
        unsigned result = 0;                                                                       \
        for (int i = 0; i < int(4 / sizeof(T)); i++) {                                             \
            int a = gp_emulator::part<T>(left, i), b = gp_emulator::part<T>(right, i);             \
            result |= unsigned(std::make_unsigned_t<T>(value)) << 8 * sizeof(T) * i;               \
        }                                                                                          \
        return result;                                                                             \
    }
#define GP_PACKED_SIGNLESS(name, value)                                                            \
    GP_PACKED(name##2, uint16_t, value) GP_PACKED(name##4, uint8_t, value)
#define GP_PACKED_BOTH(name, ending, value)                                                        \
    GP_PACKED_SIGNLESS(name##u##ending, value)                                                     \
    GP_PACKED(name##s##ending##2, int16_t, value) GP_PACKED(name##s##ending##4, int8_t, value)
#define GP_PACKED_ORDER(name, test)                                                                \
    GP_PACKED_BOTH(__vcmp##name, , -(test)) GP_PACKED_BOTH(__vset##name, , test)

GP_PACKED_SIGNLESS(__vadd, a + b)
GP_PACKED_SIGNLESS(__vsub, a - b)
GP_PACKED_SIGNLESS(__vhaddu, (a + b) / 2)
GP_PACKED_SIGNLESS(__vavgu, (a + b + 1) / 2)
GP_PACKED_SIGNLESS(__vcmpeq, -(a == b))
GP_PACKED_SIGNLESS(__vcmpne, -(a != b))
GP_PACKED_SIGNLESS(__vseteq, a == b)
GP_PACKED_SIGNLESS(__vsetne, a != b)
GP_PACKED_BOTH(__vmin, , min(a, b))
GP_PACKED_BOTH(__vmax, , max(a, b))
GP_PACKED_BOTH(__vabsdiff, , abs(a - b))
GP_PACKED_BOTH(__vadd, s, gp_emulator::clamp<T>(a + b))
GP_PACKED_BOTH(__vsub, s, gp_emulator::clamp<T>(a - b))
GP_PACKED_ORDER(lt, a < b)
GP_PACKED_ORDER(le, a <= b)
GP_PACKED_ORDER(gt, a > b)
GP_PACKED_ORDER(ge, a >= b)

#define GP_TERNARY(name, value)                                                                    \
    GP_INTRINSIC(unsigned, name, (unsigned a, unsigned b, unsigned c), value)
#define GP_PACKED_TERNARY(which, sign)                                                             \
    GP_TERNARY(__vi##which##3_##sign##16x2, __v##which##sign##2(__v##which##sign##2(a, b), c))     \
    GP_TERNARY(__viadd##which##_##sign##16x2, __v##which##sign##2(__vadd2(a, b), c))
GP_PACKED_TERNARY(min, u)
GP_PACKED_TERNARY(max, u)
GP_PACKED_TERNARY(min, s)
GP_PACKED_TERNARY(max, s)

#define GP_DOT(name, Unsigned, Signed, first)                                                      \
    GP_TERNARY(name, (gp_emulator::dot<Unsigned, uint8_t>(a, b, first) + c))                       \
    GP_INTRINSIC(int, name, (int a, int b, int c),                                                 \
                 (gp_emulator::dot<Signed, int8_t>(a, b, first) + c))
GP_DOT(__dp4a, uint8_t, int8_t, 0)
GP_DOT(__dp2a_lo, uint16_t, int16_t, 0)
GP_DOT(__dp2a_hi, uint16_t, int16_t, 2)
GP_INTRINSIC(unsigned, __vsadu4, (unsigned a, unsigned b),
             __dp4a(__vabsdiffu4(a, b), 0x01010101U, 0U))
GP_INTRINSIC(unsigned, __vsadu2, (unsigned a, unsigned b),
             __dp2a_lo(__vabsdiffu2(a, b), 0x0101U, 0U))

#endif
