// As much of C++'s library as device code commonly uses.
namespace std {
using ::abs, ::isnan, ::isinf, ::isfinite, ::signbit, ::printf, ::memcpy, ::memset, ::lround;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;
typedef decltype(nullptr) nullptr_t;

template <class T> constexpr LS_INLINE T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr LS_INLINE T max(T a, T b) { return a < b ? b : a; }
template <class T> constexpr LS_INLINE T clamp(T x, T low, T high) {
    return std::min(std::max(x, low), high);
}
template <class T> constexpr LS_INLINE void swap(T &a, T &b) {
    const T first = a;
    a = b, b = first;
}

template <class T, T v> struct integral_constant {
    static constexpr T value = v;
    constexpr LS_INLINE operator T() const { return v; }
};
template <bool v> using bool_constant = integral_constant<bool, v>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;
template <class T, class U> struct is_same : bool_constant<__is_same(T, U)> {};
template <class T, class U> constexpr bool is_same_v = __is_same(T, U);
#define LS_TRAIT(name)                                                                             \
    template <class T> constexpr bool name##_v = __##name(T);                                      \
    template <class T> struct name : bool_constant<name##_v<T>> {};
LS_TRAIT(is_integral) LS_TRAIT(is_floating_point) LS_TRAIT(is_arithmetic) LS_TRAIT(is_signed)
LS_TRAIT(is_unsigned) LS_TRAIT(is_pointer) LS_TRAIT(is_trivially_copyable)
template <bool holds, class T = void> using enable_if = __only_if<holds, T>;
template <bool holds, class T = void> using enable_if_t = typename enable_if<holds, T>::type;
template <bool, class T, class U> struct conditional : enable_if<true, T> {};
template <class T, class U> struct conditional<false, T, U> : enable_if<true, U> {};
template <bool holds, class T, class U>
using conditional_t = typename conditional<holds, T, U>::type;
template <class T> struct remove_reference : enable_if<true, T> {};
template <class T> struct remove_reference<T &> : enable_if<true, T> {};
template <class T> struct remove_reference<T &&> : enable_if<true, T> {};
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> constexpr LS_INLINE remove_reference_t<T> &&move(T &&x) {
    return static_cast<remove_reference_t<T> &&>(x);
}
template <class T> constexpr LS_INLINE T &&forward(remove_reference_t<T> &x) {
    return static_cast<T &&>(x);
}

template <class T> struct numeric_limits {
    static constexpr LS_INLINE T max() { return ~0ULL >> (64 - 8 * sizeof(T) + is_signed_v<T>); }
    static constexpr LS_INLINE T min() { return ~max(); }
    static constexpr LS_INLINE T lowest() { return min(); }
};
#define LS_LIMITS(T, prefix)                                                                       \
    template <> struct numeric_limits<T> {                                                         \
        static constexpr LS_INLINE T max() { return prefix##_MAX__; }                              \
        static constexpr LS_INLINE T min() { return prefix##_MIN__; }                              \
        static constexpr LS_INLINE T lowest() { return -prefix##_MAX__; }                          \
        static constexpr LS_INLINE T epsilon() { return prefix##_EPSILON__; }                      \
        static constexpr LS_INLINE T infinity() { return __builtin_inf(); }                        \
        static constexpr LS_INLINE T quiet_NaN() { return __builtin_nan(""); }                     \
    };
LS_LIMITS(float, __FLT)
LS_LIMITS(double, __DBL)

template <class T> class initializer_list {
    const T *first;
    size_t count;

  public:
    constexpr LS_INLINE const T *begin() const { return first; }
    constexpr LS_INLINE const T *end() const { return first + count; }
    constexpr LS_INLINE size_t size() const { return count; }
};

template <class T, class U> struct pair {
    T first;
    U second;
};
template <class T, class U> constexpr LS_INLINE pair<T, U> make_pair(T a, U b) { return {a, b}; }

template <class T, size_t N> struct array {
    T elements[N];
    constexpr LS_INLINE T &operator[](size_t at) { return elements[at]; }
    constexpr LS_INLINE const T &operator[](size_t at) const { return elements[at]; }
    constexpr LS_INLINE T *data() { return elements; }
    constexpr LS_INLINE size_t size() const { return N; }
};
} // namespace std
