/* The parts of the Firefox Profiler's processed format, version 60: the first whose threads share
 * their stacks, as a profile's do. Its definition is src/types/profile.ts of
 * github.com/firefox-devtools/profiler, which upgrades older versions as it loads them. */
#ifndef PFL_EXPORT_FIREFOX_H
#define PFL_EXPORT_FIREFOX_H

#include "export/string_table.h"
#include "profile/profile.h"

enum firefox_category {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL,
    CATEGORY_JIT,
    CATEGORY_TRACEPOINT,
};

struct firefox {
    const struct pfl_profile *profile;
    const struct pfl_profile_recording *recording;
    struct pfl_buffer out;
    struct pfl_string_table strings;
    bool out_of_memory;
};

/* `"name":[`, after a comma. */
static inline void pfl_firefox_begin_column(struct pfl_buffer *out, const char *name)
{
    pfl_buffer_string(out, ",\"");
    pfl_buffer_string(out, name);
    pfl_buffer_string(out, "\":[");
}

/* Before each element of a list. */
PFL_INLINE void pfl_firefox_separate(struct pfl_buffer *out, size_t index)
{
    if (index)
        pfl_buffer_char(out, ',');
}

/* A column that has one value throughout. */
void pfl_firefox_add_constant(struct pfl_buffer *out, const char *name, const char *value,
                              size_t count);
/* Nanoseconds, exactly, in the format's milliseconds. */
void pfl_firefox_add_time(struct pfl_buffer *out, uint64_t time);

/* The value of "threads". Its stacks and a marker's are the profile's. */
void pfl_firefox_add_threads(struct firefox *firefox);
/* The value of "markerSchema". */
void pfl_firefox_add_schemas(struct firefox *firefox);
/* The "data" of the marker of a sample that has a trace. */
void pfl_firefox_add_payload(struct firefox *firefox, const struct pfl_profile_sample *sample);
/* The value of "shared". It comes last, since it has the strings. */
void pfl_firefox_add_shared(struct firefox *firefox);

#endif
