/* Which thread and which mapping, at the time of each record. */
#ifndef PERFLENS_PROCESS_H
#define PERFLENS_PROCESS_H

#include "binary.h"
#include "feature.h"

PFL_BEGIN_API

struct pfl_thread {
    uint32_t pid, tid;
    const char *comm; /* ":TID" while unknown. It lives as long as the history, and equal names
                         have one address. */
};

struct pfl_mapping {
    uint64_t start, end;
    uint64_t offset;                 /* the module offset of `start` */
    const struct pfl_module *module; /* lives as long as the history */
};

/* The state of every process, as of the last record that it was shown. */
struct pfl_history;

struct pfl_history *pfl_history_open(struct pfl_error *err);
void pfl_history_close(struct pfl_history *history);

/* Show it every record, in time order; it ignores those that change nothing. */
int pfl_history_apply(struct pfl_history *history, const struct pfl_record *record,
                      struct pfl_error *err);

/* Show it each item of pfl_reader_build_ids() too. */
int pfl_history_add_build_id(struct pfl_history *history, const struct pfl_build_id_item *item,
                             struct pfl_error *err);

/* Makes up a thread that is not known yet. The result is lent until the next call of this function
 * or of pfl_history_apply(). NULL means that memory ran out. */
const struct pfl_thread *pfl_history_thread(struct pfl_history *history, uint32_t pid,
                                            uint32_t tid);

/* Lent until the next call for this history. NULL if nothing is mapped there, and in a guest. */
const struct pfl_mapping *pfl_history_mapping(struct pfl_history *history,
                                              const struct pfl_thread *thread,
                                              enum pfl_cpumode mode, uint64_t address);

/* A copy of the module, with the build id that the header gives its path if that is sure to be
 * its own. This is what to hand to pfl_symbolizer_load(). */
struct pfl_module pfl_history_identify(const struct pfl_history *history,
                                       const struct pfl_module *module);

/* The recording's PFL_MODULE_KERNEL. There is one even if no record described it. */
const struct pfl_module *pfl_history_kernel(const struct pfl_history *history);

PFL_END_API

#endif
