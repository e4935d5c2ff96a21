#include "base/helper.h"

#include "base/thread.h"

/* The lock is held before and after. */
static void run_first(struct pfl_helper *helper)
{
    struct pfl_chore *chore = helper->first;
    helper->first = chore->next;
    pthread_mutex_unlock(&helper->lock);
    chore->run(chore);
    pthread_mutex_lock(&helper->lock);
    chore->is_open = false;
    pthread_cond_signal(&helper->done);
}

static void *serve(void *argument)
{
    struct pfl_helper *helper = argument;
    pthread_mutex_lock(&helper->lock);
    while (!helper->must_stop) {
        if (helper->first)
            run_first(helper);
        else
            pthread_cond_wait(&helper->posted, &helper->lock);
    }
    pthread_mutex_unlock(&helper->lock);
    return NULL;
}

bool pfl_helper_start(struct pfl_helper *helper)
{
    *helper = (struct pfl_helper){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .posted = PTHREAD_COND_INITIALIZER,
        .done = PTHREAD_COND_INITIALIZER,
    };
    return pfl_thread_start(&helper->thread, serve, helper) == 0;
}

void pfl_helper_stop(struct pfl_helper *helper)
{
    pthread_mutex_lock(&helper->lock);
    helper->must_stop = true;
    pthread_cond_signal(&helper->posted);
    pthread_mutex_unlock(&helper->lock);
    pthread_join(helper->thread, NULL);

    pthread_cond_destroy(&helper->done);
    pthread_cond_destroy(&helper->posted);
    pthread_mutex_destroy(&helper->lock);
}

void pfl_helper_post(struct pfl_helper *helper, struct pfl_chore *chore)
{
    chore->next = NULL;
    chore->is_open = true;
    pthread_mutex_lock(&helper->lock);
    *(helper->first ? &helper->last->next : &helper->first) = chore;
    helper->last = chore;
    pthread_mutex_unlock(&helper->lock);
    pthread_cond_signal(&helper->posted);
}

void pfl_helper_finish(struct pfl_helper *helper, const struct pfl_chore *chore)
{
    pthread_mutex_lock(&helper->lock);
    while (chore->is_open) {
        if (helper->first)
            run_first(helper);
        else
            pthread_cond_wait(&helper->done, &helper->lock);
    }
    pthread_mutex_unlock(&helper->lock);
}
