#include "base/clock.h"

#include <stdio.h>

const char *pfl_wall_time_text(uint64_t wall_ns, char room[PFL_WALL_TIME_SIZE])
{
    time_t seconds = (time_t)(wall_ns / PFL_NS_PER_SECOND);
    struct tm parts;
    size_t length = strftime(room, PFL_WALL_TIME_SIZE, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(room + length, PFL_WALL_TIME_SIZE - length, ".%09uZ",
             (unsigned)(wall_ns % PFL_NS_PER_SECOND));
    return room;
}
