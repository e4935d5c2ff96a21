#include "profile/lives.h"

struct named_life {
    struct life_key {
        uint64_t ids, comm;
    } key;
    struct pfl_life life;
};

struct living_thread {
    uint64_t key;
    uint32_t name; /* the index of its life + 1; 0 once it has exited */
};

static struct life_key key_of(const struct pfl_thread *thread)
{
    return (struct life_key){(uint64_t)thread->pid << 32 | thread->tid, (uintptr_t)thread->comm};
}

static bool note_change(struct pfl_lives *lives, const struct pfl_thread *thread, uint64_t time,
                        bool exits)
{
    struct life_key key = key_of(thread);
    size_t known = lives->names.count;
    struct living_thread *living = PFL_TABLE_GET(&lives->threads, struct living_thread, &key.ids);
    struct named_life *named = PFL_TABLE_GET(&lives->names, struct named_life, &key);
    if (!living || !named)
        return false;
    if (living->name)
        PFL_TABLE_AT(&lives->names, struct named_life, living->name - 1)->life.end_time = time;
    if (lives->names.count > known && !exits)
        named->life.start_time = time;
    named->life.end_time = exits ? time : 0;
    living->name = exits ? 0 : 1 + PFL_TABLE_INDEX(&lives->names, struct named_life, named);
    return true;
}

void pfl_lives_observe(void *context, struct pfl_history *history, const struct pfl_record *record)
{
    struct pfl_lives *lives = context;
    bool is_comm = record->type == PFL_RECORD_COMM, exits = record->type == PFL_RECORD_EXIT;
    if (!is_comm && !exits && record->type != PFL_RECORD_FORK)
        return;
    const struct pfl_thread *thread =
        is_comm ? pfl_history_thread(history, record->comm.pid, record->comm.tid)
                : pfl_history_thread(history, record->task.pid, record->task.tid);
    uint64_t time = is_comm ? record->sample.time : record->task.time;
    lives->out_of_memory |= !thread || !note_change(lives, thread, time, exits);
}

struct pfl_life pfl_lives_find(const struct pfl_lives *lives, const struct pfl_thread *thread)
{
    struct life_key key = key_of(thread);
    const struct named_life *named = PFL_TABLE_FIND(&lives->names, struct named_life, &key);
    return named ? named->life : (struct pfl_life){0, 0};
}

void pfl_lives_free(struct pfl_lives *lives)
{
    pfl_table_free(&lives->names);
    pfl_table_free(&lives->threads);
}
