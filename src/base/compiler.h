/* Compiler hints, and the few macros that every layer uses. */
#ifndef PFL_BASE_COMPILER_H
#define PFL_BASE_COMPILER_H

#define PFL_INLINE static inline __attribute__((always_inline))
#define PFL_NOINLINE __attribute__((noinline))
#define PFL_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define PFL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PFL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define PFL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PFL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PFL_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort() wants. */
#define PFL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
