/* A thread that does chores for one owner, in the order in which they were posted. */
#ifndef PFL_BASE_HELPER_H
#define PFL_BASE_HELPER_H

#include <pthread.h>
#include <stdbool.h>

struct pfl_chore {
    void (*run)(struct pfl_chore *chore);
    struct pfl_chore *next;
    bool is_open; /* posted, and not yet done */
};

struct pfl_helper {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest, and the chores' own members */
    pthread_cond_t posted, done;
    struct pfl_chore *first, *last; /* those that have not begun */
    bool must_stop;
};

/* False if there is no thread to be had. The helper must not move afterwards. */
bool pfl_helper_start(struct pfl_helper *helper);

/* Waits for the chore that is running, and drops those that have not begun. */
void pfl_helper_stop(struct pfl_helper *helper);

/* The chore, and all that it touches, is the helper's until pfl_helper_finish() or _stop(). */
void pfl_helper_post(struct pfl_helper *helper, struct pfl_chore *chore);

/* Returns once the chore is done. Rather than wait, the caller runs the chores that are next. */
void pfl_helper_finish(struct pfl_helper *helper, const struct pfl_chore *chore);

#endif
