/* Starting the library's own threads. */
#ifndef PFL_BASE_THREAD_H
#define PFL_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create(), but the thread leaves every signal to the program's own threads. */
static inline int pfl_thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

#endif
