/* Time as a number of nanoseconds, and as text. */
#ifndef PFL_BASE_CLOCK_H
#define PFL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PFL_NS_PER_SECOND 1000000000

/* Wraps after the year 2262. */
static inline int64_t pfl_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * PFL_NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static inline struct timespec pfl_timespec(int64_t ns)
{
    return (struct timespec){ns / PFL_NS_PER_SECOND, (long)(ns % PFL_NS_PER_SECOND)};
}

enum {
    PFL_WALL_TIME_SIZE = 32,
};

/* RFC 3339, in UTC, with nine decimals. Returns `room`. */
const char *pfl_wall_time_text(uint64_t wall_ns, char room[PFL_WALL_TIME_SIZE]);

#endif
