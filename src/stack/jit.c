#include "stack/jit.h"

#include "base/clock.h"
#include "binary/jit_search.h"
#include "stack/resolver.h"

#include <inttypes.h>
#include <stdlib.h>

struct jit {
    struct jit_key {
        uint64_t pid, dump; /* the address of its jitdump's module, or 0 */
    } key;
    bool is_searched;
    const char *path;
    const struct pfl_module *refusal; /* for all its code, if its log was refused */
    struct pfl_jit_log log;
    size_t applied;                    /* how many of the codes are in the space */
    struct pfl_space *space;           /* the upper half of an offset is an index into the codes */
    const struct pfl_module **modules; /* for each code; NULL until it is needed */
};

/* A jitdump is on CLOCK_MONOTONIC or the TSC. On another clock, the moment at which the file was
 * opened and mapped is the best link. Some JITs give that moment as wall time. */
static void convert_times(struct pfl_resolver *resolver, struct pfl_jit_log *log,
                          uint64_t mapped_time)
{
    const struct pfl_attr *attr = resolver->record->attr;
    struct pfl_jit_code *codes = log->codes.items;
    if (!log->codes.count ||
        (attr->use_clockid && attr->clockid == CLOCK_MONOTONIC && !log->is_timed_by_tsc))
        return;
    for (size_t i = 0; log->is_timed_by_tsc && i < log->codes.count; i++) {
        if (pfl_time_from_tsc(&resolver->history->time_conv, codes[i].time, &codes[i].time, NULL) <
            0)
            codes[i].time = 0;
    }
    if (log->is_timed_by_tsc || !mapped_time)
        return;
    bool is_on_one_clock = codes->time - log->opening_time < 60ULL * PFL_NS_PER_SECOND;
    uint64_t shift = mapped_time - (is_on_one_clock ? log->opening_time : codes->time);
    for (size_t i = 0; i < log->codes.count; i++)
        codes[i].time += shift;
}

static bool refuse(struct pfl_resolver *resolver, struct jit *jit, const struct pfl_error *why)
{
    struct pfl_modules *modules = &resolver->history->modules;
    jit->refusal = pfl_modules_add_generated(modules, jit->path, NULL, 0, 0);
    return jit->refusal &&
           pfl_resolver_set_binary(resolver, jit->refusal, pfl_jit_refusal(&modules->arena, why));
}

static bool search(struct pfl_resolver *resolver, struct jit *jit, const struct process *process)
{
    struct pfl_error why;
    const struct pfl_module *dump = jit->key.dump ? process->jitdump : NULL;
    int status = pfl_jit_search(resolver->symbolizer, process->key, dump, &jit->log, &why);
    jit->is_searched = true;
    if (status == 0 || status == PFL_NO_MEMORY)
        return status == 0;
    jit->path = dump ? dump->path
                     : pfl_arena_format(&jit->log.arena, "/tmp/perf-%" PRIu32 ".map", process->key);
    if (!jit->path || status < 0)
        return jit->path && refuse(resolver, jit, &why);
    if (dump)
        convert_times(resolver, &jit->log, process->jitdump_time);
    jit->modules = calloc(jit->log.codes.count + 1, sizeof(const struct pfl_module *));
    return jit->modules;
}

/* A sample without a time sees all the code, like one that is named from a perf map. */
static bool catch_up(struct jit *jit, const struct pfl_sample *sample)
{
    static const struct pfl_module some_module;
    uint64_t time = sample->fields & PFL_SAMPLE_TIME ? sample->time : UINT64_MAX;
    for (; jit->applied < jit->log.codes.count; jit->applied++) {
        const struct pfl_jit_code *code = &jit->log.codes.items[jit->applied];
        struct pfl_mapping mapping = {code->start, code->start + code->size,
                                      (uint64_t)jit->applied << 32,
                                      code->name ? &some_module : NULL};
        if (code->time > time)
            break;
        if (!pfl_space_map(&jit->space, mapping))
            return false;
    }
    return true;
}

/* Leaves `*module` alone if the log has nothing to say. False if memory runs out. */
static bool look_up(struct pfl_resolver *resolver, const struct process *process, bool in_dump,
                    uint64_t address, const struct pfl_module **module)
{
    struct jit_key key = {process->key, in_dump ? (uintptr_t)process->jitdump : 0};
    struct jit *jit = PFL_TABLE_GET(&resolver->jits, struct jit, &key);
    if (!jit || (!jit->is_searched && !search(resolver, jit, process)))
        return false;
    if (!jit->modules) {
        *module = jit->refusal ? jit->refusal : *module;
        return true;
    }
    if (!catch_up(jit, &resolver->record->sample))
        return false;
    const struct pfl_mapping *mapping = pfl_space_find(jit->space, address);
    if (!mapping)
        return true;
    size_t index = (size_t)(mapping->offset >> 32);
    const struct pfl_jit_code *code = &jit->log.codes.items[index];
    if (!jit->modules[index])
        jit->modules[index] = pfl_modules_add_generated(&resolver->history->modules, jit->path,
                                                        code->name, code->start, code->size);
    *module = jit->modules[index] ? jit->modules[index] : *module;
    return jit->modules[index];
}

const struct pfl_module *pfl_jit_module(struct pfl_resolver *resolver,
                                        const struct pfl_module *anonymous, uint64_t address)
{
    /* A child runs the code that it inherited from the process which mapped it. */
    const struct process *processes[] = {
        resolver->process,
        PFL_TABLE_FIND(&resolver->history->processes, struct process, &anonymous->users[0].pid),
    };
    const struct pfl_module *module = anonymous;
    for (size_t i = 0; i < PFL_COUNT(processes) && processes[i] && !module->symbol; i++) {
        /* A perf map would give the last name of a reused address to all its past. */
        bool has_dump = processes[i]->jitdump;
        resolver->out_of_memory |= !look_up(resolver, processes[i], has_dump, address, &module);
        if (has_dump && module != anonymous && !module->symbol)
            resolver->out_of_memory |= !look_up(resolver, processes[i], false, address, &module);
    }
    return module;
}

void pfl_jits_free(struct pfl_table *jits)
{
    for (size_t i = 0; i < jits->count; i++) {
        struct jit *jit = PFL_TABLE_AT(jits, struct jit, i);
        pfl_jit_log_free(&jit->log);
        pfl_space_release(jit->space);
        free(jit->modules);
    }
    pfl_table_free(jits);
}
