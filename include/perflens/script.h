/* Samples as the text of `perf script`. docs/script.md has the fields, and each difference.
 *
 *     script = pfl_script_open(stdout, pfl_sampler_resolver(sampler), NULL, &err);
 *     while (pfl_sampler_next(sampler, &sample, &err) > 0)
 *         pfl_script_add(script, sample, &err);
 *     pfl_script_close(script, &err);
 */
#ifndef PERFLENS_SCRIPT_H
#define PERFLENS_SCRIPT_H

#include "profile.h"

#include <stdio.h>

PFL_BEGIN_API

/* Which frames of a stack are shown with the calls that were inlined there. */
enum pfl_script_inlines {
    PFL_INLINES_IN_UNWOUND, /* those that come from a stack copy, as in perf */
    PFL_INLINES_IN_NONE,
    PFL_INLINES_IN_ALL,
};

/* The records that are shown besides samples. A sampler gives them with `gives_other_records`. */
enum pfl_script_records {
    PFL_SHOW_TASKS = 1 << 0, /* COMM, FORK and EXIT */
    PFL_SHOW_MMAPS = 1 << 1,
    PFL_SHOW_SWITCHES = 1 << 2,
    PFL_SHOW_LOSSES = 1 << 3,
};

struct pfl_script_options {
    size_t size;
    struct pfl_strings fields; /* each as one -F of perf's: "comm,time", "+pid", "trace:-cpu" */
    unsigned records;          /* bits of enum pfl_script_records */
    enum pfl_script_inlines inlines;
    bool in_nanoseconds;
    bool hides_stacks;
    bool limits_stacks; /* to `max_stack` frames of the call chain, and as many unwound ones */
    uint32_t max_stack;

    /* For a resolver of your own: the events to come, which decide the columns. They are lent to
     * the script. A sampler's resolver knows those of its recording. */
    const struct pfl_event *const *events;
    size_t event_count;
};

/* Fails with PFL_INVALID, and says why, if this is no value for `fields`. */
int pfl_script_check_fields(const char *fields, struct pfl_error *err);

struct pfl_script;

/* The file and the resolver must outlive it. Fails with PFL_INVALID if a field is wrong, or is
 * asked for by name and was not recorded. */
struct pfl_script *pfl_script_open(FILE *file, struct pfl_resolver *resolver,
                                   const struct pfl_script_options *options, struct pfl_error *err);
/* Flushes first. */
int pfl_script_close(struct pfl_script *script, struct pfl_error *err);

/* These write what the sampler has just given, or the live record that your resolver has just been
 * shown. The text may wait in a buffer, and a failure to write it may show only at a later call. */
int pfl_script_add(struct pfl_script *script, const struct pfl_selected *selected,
                   struct pfl_error *err);
int pfl_script_add_live(struct pfl_script *script, const struct pfl_record *record,
                        struct pfl_error *err);
int pfl_script_flush(struct pfl_script *script, struct pfl_error *err);

/* How far the text so far can be trusted. Only frames whose names are shown count. */
struct pfl_quality pfl_script_quality(const struct pfl_script *script);

/* Describes one of the modules that those frames were in. Its strings live as long as the
 * resolver. False past the last. */
bool pfl_script_module(const struct pfl_script *script, size_t index,
                       struct pfl_profile_module *module);

/* The comment lines of `perf script --header`. Flushes; fails with PFL_SYSTEM if a write does. */
int pfl_write_script_header(FILE *file, const struct pfl_reader *reader, struct pfl_error *err);

PFL_END_API

#endif
