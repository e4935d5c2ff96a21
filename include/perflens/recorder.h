/* The recorder: live events into a perf.data that perf reads too. See docs/recording.md.
 *
 *     struct pfl_recorder *recorder = pfl_recorder_open(events, &options, &err);
 *     pfl_recorder_begin(recorder, fd, &err);
 *     pfl_recorder_run(recorder, -1, &err);
 *     pfl_recorder_finish(recorder, &err);
 *     pfl_recorder_close(recorder);
 *
 * It starts one thread, which empties the rings. */
#ifndef PERFLENS_RECORDER_H
#define PERFLENS_RECORDER_H

#include "monitor.h"
#include "stack.h"
#include "writer.h"

PFL_BEGIN_API

enum pfl_call_graph {
    /* PFL_CALL_GRAPH_DWARF for each event that is sampled by frequency, at up to 5000 Hz, and none
     * for the others. Frame pointers on a machine that is neither x86-64 nor AArch64. */
    PFL_CALL_GRAPH_DEFAULT,
    PFL_CALL_GRAPH_NONE,
    PFL_CALL_GRAPH_FRAME_POINTERS,
    PFL_CALL_GRAPH_DWARF, /* copies of the stack, unwound while recording */
    PFL_CALL_GRAPH_LBR,
};

struct pfl_recorder_options {
    size_t size;
    /* These four are as in struct pfl_monitor_options. */
    struct pfl_command *command;
    const struct pfl_target *target;
    size_t ring_size;
    enum pfl_monitor_clock clock;

    enum pfl_call_graph call_graph;
    uint32_t stack_size; /* to copy for each sample, a multiple of 8; by default 32 KiB */
    bool keep_stacks;    /* write the copies, as perf does, and do not unwind them */
    bool no_symbols;     /* do not embed names; the pipe format never has them */
    bool addresses;      /* data addresses and sources, and the mappings of data */
    bool weights;
    bool switch_events;
    bool off_cpu; /* switch_events, and the stack at each switch if we may have it */

    /* One of these, for the events that have neither. By default a tracepoint is sampled at each
     * occurrence; a clock or a hardware event at 999 Hz with stack copies, and 4000 Hz without. */
    uint64_t frequency, period;
    uint64_t branch_filter; /* bits of enum pfl_branch_filter; 0 for no branches */

    enum pfl_format format; /* these two as in struct pfl_writer_options */
    int zstd_level;
    struct pfl_strings command_line; /* for the header; it must outlive pfl_recorder_begin() */
};

struct pfl_recorder;

/* Completes the list's attrs, may add events to it, fits it to the target, and opens it. The list
 * must outlive the recorder; its `notice` hears what the recorder does without.
 *
 * Fails as pfl_monitor_add() does, and with PFL_UNSUPPORTED for an event of a hardware tracer. */
struct pfl_recorder *pfl_recorder_open(struct pfl_event_list *events,
                                       const struct pfl_recorder_options *options,
                                       struct pfl_error *err);
/* Without pfl_recorder_finish(), the recording stays unfinished. */
void pfl_recorder_close(struct pfl_recorder *recorder);

/* Call these three in this order. They fail as the writer and the monitor do. */

/* Writes the header and what is running already. The descriptor stays the caller's. From here on a
 * recording whose writer is killed can be read, all but about its last 0.2 s. */
int pfl_recorder_begin(struct pfl_recorder *recorder, int fd, struct pfl_error *err);

/* Releases the command, and records for `timeout` ns, or without end if that is negative. Returns
 * PFL_MONITOR_TIMEOUT, after which it may be called again, or PFL_MONITOR_ENDED. */
int pfl_recorder_run(struct pfl_recorder *recorder, int64_t timeout, struct pfl_error *err);

/* Stops the events, and writes their last records, the build ids and the names. */
int pfl_recorder_finish(struct pfl_recorder *recorder, struct pfl_error *err);

/* Has pfl_recorder_run() end. It may be called from any thread, and from a signal handler. */
void pfl_recorder_stop(struct pfl_recorder *recorder);

struct pfl_recorder_totals {
    uint64_t samples;
    uint64_t bytes; /* of output */
    struct pfl_losses losses;
    uint64_t stacks[16]; /* the samples that were unwound, by enum pfl_stack_end */
    uint64_t room_to_grow[8];
};

struct pfl_recorder_totals pfl_recorder_totals(const struct pfl_recorder *recorder);

/* Stacks from a monitor of your own, with no recording. See examples/live_stacks.c. */

/* Has the events sample stacks, and one of them report the tasks and mappings that a resolver
 * needs. It may add an event. Call it before pfl_event_list_fit(). The default kind is DWARF
 * wherever that is unwound. Fails as pfl_recorder_open() does for that kind. */
int pfl_event_list_ask_for_stacks(struct pfl_event_list *events, enum pfl_call_graph kind,
                                  struct pfl_error *err);
/* Tells a resolver that you opened where the kernel is, and of the target's tasks that are running
 * already. Call it once the events are registered, and before you apply their first record. Fails
 * with PFL_SYSTEM if /proc cannot be read. */
int pfl_resolver_attach(struct pfl_resolver *resolver, struct pfl_event_list *events,
                        const struct pfl_target *target, struct pfl_error *err);

PFL_END_API

#endif
