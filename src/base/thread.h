/* Starting the library's own threads. */
#ifndef PFL_BASE_THREAD_H
#define PFL_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create(), but the thread leaves signals to the program's own threads. SIGBUS stays
 * open: Linux kills a process whose thread faults with it blocked, whatever handler there is. */
static inline int pfl_thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int result = pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

#endif
