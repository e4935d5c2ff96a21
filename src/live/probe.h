/* kprobes and uprobes, made through tracefs and removed again.
 *
 * A list's probes share a group named after a random number. For as long as it has any, it holds a
 * lock on the byte of that number in tracefs's file of probes. The kernel drops the lock however
 * the owner ends, so a group whose byte is free is an orphan. No pid is involved: pids are reused,
 * and mean nothing in another pid namespace. */
#ifndef PFL_LIVE_PROBE_H
#define PFL_LIVE_PROBE_H

#include "base/vector.h"

#include <perflens/event.h>

enum pfl_probe_kind {
    PFL_KPROBE,
    PFL_UPROBE,
    PFL_PROBE_KINDS,
};

struct pfl_probe {
    enum pfl_probe_kind kind;
    const char *name; /* in the group */
};

/* A zeroed set is empty. */
struct pfl_probes {
    PFL_VECTOR(struct pfl_probe) made;
    uint64_t number;
    char group[24];
    struct {
        bool is_held;
        int fd;
    } locks[PFL_PROBE_KINDS];
    unsigned serial;
};

/* Makes a probe that fires at each of `places`, which are in the kernel's syntax, as `arguments`
 * is. `label` goes into its name in tracefs, and `title` into messages. */
struct pfl_probe_request {
    enum pfl_probe_kind kind;
    bool is_return;
    const char *title, *label, *arguments;
    PFL_VECTOR(const char *) places;
};

/* Appends the probe's event. After a failure, the probe may have to be taken back. */
int pfl_probes_add(struct pfl_event_list *list, const struct pfl_probe_request *request,
                   struct pfl_error *err);
/* Removes all but the first `count`. */
void pfl_probes_take_back(struct pfl_event_list *list, size_t count);
void pfl_probes_free(struct pfl_event_list *list);

/* Does what this user may; a probe that someone still has open stays. */
void pfl_probes_remove_orphans(struct pfl_event_list *list);

/* Whether an event's text begins with "kprobe:", "uretprobe:" or the like. */
bool pfl_is_probe(const char *text);
/* Makes the probe that `text` describes, and appends its event. It writes to `text`. */
int pfl_push_probe(struct pfl_event_list *list, char *text, struct pfl_error *err);

#endif
