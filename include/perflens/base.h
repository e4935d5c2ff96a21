/* What every layer shares: errors, lent bytes, and the conventions of the API.
 *
 * Errors. A function that can fail returns NULL or a negative enum pfl_cause, and describes the
 * failure in its last argument, a struct pfl_error, unless that is NULL. Besides the causes that
 * its comment names, it may fail with PFL_NO_MEMORY, with PFL_INVALID for a wrong argument or
 * option, and with PFL_UNSUPPORTED for an option that is newer than the library.
 *
 * Lifetimes. A handle ends with its _close function, and parsed data with its _free function; both
 * take NULL. Unless a comment says otherwise, an argument is not needed after the call, a `const`
 * result lives as long as the object that gave it (or forever, if none did), and a callback and its
 * context must outlive the object that they are given to.
 *
 * Threads. The library has no global state. An object, and whatever it lends, may be used by one
 * thread at a time; different objects are independent. Unless a header says otherwise, callbacks
 * run on the calling thread.
 *
 * Options. An options struct begins with its own size, and zero is the default of every other
 * field. NULL stands for all the defaults.
 *
 * Growth. Zero a struct before you fill it in, `room_to_grow` included. A struct that the library
 * lends may be longer than yours, and an enum may have more values. See docs/compatibility.md. */
#ifndef PERFLENS_BASE_H
#define PERFLENS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PFL_BEGIN_API                                  \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define PFL_END_API \
    }               \
    _Pragma("GCC visibility pop")
#else
#define PFL_BEGIN_API _Pragma("GCC visibility push(default)")
#define PFL_END_API _Pragma("GCC visibility pop")
#endif

PFL_BEGIN_API

#define PFL_VERSION "0.1.0"

enum pfl_cause {
    PFL_OK = 0,
    PFL_TRUNCATED = -1,    /* the input, or the room for output, ends too soon */
    PFL_MALFORMED = -2,    /* the bytes contradict their format */
    PFL_WRONG_FORMAT = -3, /* the input is something else altogether */
    PFL_UNSUPPORTED = -4,  /* valid, but beyond this version */
    PFL_INVALID = -5,      /* a wrong argument or option */
    PFL_LIMIT = -6,        /* past a limit of docs/limits.md */
    PFL_NO_MEMORY = -7,
    PFL_SYSTEM = -8, /* a system call failed: see os_errno */
};

/* Whether a result blames the input's bytes, as opposed to the caller or the machine. */
static inline bool pfl_is_damage(int status)
{
    return status == PFL_TRUNCATED || status == PFL_MALFORMED;
}

#define PFL_NO_OFFSET UINT64_MAX

struct pfl_error {
    enum pfl_cause cause;
    int os_errno;
    uint64_t offset;  /* the byte of the input at fault, or PFL_NO_OFFSET */
    char detail[496]; /* one sentence; names from the input appear in it unescaped */
    uint64_t room_to_grow[4];
};

/* Bytes that belong to someone else. They need not be aligned. */
struct pfl_bytes {
    const uint8_t *data;
    size_t size;
};

enum pfl_byte_order {
    PFL_LITTLE_ENDIAN,
    PFL_BIG_ENDIAN,
    PFL_NATIVE_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? PFL_BIG_ENDIAN : PFL_LITTLE_ENDIAN,
};

/* The first 20 bytes, at most, of an ELF build id. Size 0 means none. perf before 5.11 did not
 * record the size: it gives a shorter id as 20 bytes that end in zeros. */
struct pfl_build_id {
    uint8_t bytes[20];
    uint8_t size;
};

/* The descriptor of a new file without a name, in $TMPDIR or else /tmp; or PFL_SYSTEM. The caller
 * closes it. */
int pfl_temporary_file(struct pfl_error *err);

/* The version of the library that is linked, in the form of PFL_VERSION. */
const char *pfl_version(void);

PFL_END_API

#endif
