/* How a call chain that we unwound says so, and why it ended. Stored recordings rely on this.
 *
 * Its attr has exclude_callchain_user, with which the kernel gives no chain a user part. A sentinel
 * is the last address of that part, and lies in the first page, where nothing is mapped. */
#ifndef PFL_STACK_UNWOUND_H
#define PFL_STACK_UNWOUND_H

#include <perflens/stack.h>

enum {
    FIRST_SENTINEL = 0xf00, /* plus an enum pfl_stack_end */
    LAST_SENTINEL = 0xfff,
};

_Static_assert(PFL_STACK_TOO_DEEP == 1 && PFL_STACK_COPY_FAILED == 8, "these numbers are stored");

static inline bool pfl_has_unwound_chains(const struct pfl_attr *attr)
{
    return attr->exclude_callchain_user && !(attr->sample_type & PFL_SAMPLE_STACK_USER);
}

static inline bool pfl_is_sentinel(uint64_t address)
{
    return address >= FIRST_SENTINEL && address <= LAST_SENTINEL;
}

/* A cause that a later release added is still a cut. */
static inline enum pfl_stack_end pfl_end_of_sentinel(uint64_t address)
{
    uint64_t end = address - FIRST_SENTINEL;
    return end < PFL_STACK_END_COUNT ? (enum pfl_stack_end)end : PFL_STACK_NO_UNWIND_DATA;
}

#endif
