#include "stack/jit.h"

#include "base/clock.h"
#include "binary/search.h"
#include "stack/jit_state.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* So that descriptors are left for binaries. */
    MOST_HELD_LOGS = 128,
};

/* A jitdump is on CLOCK_MONOTONIC or the TSC. On another clock, the moment at which the file was
 * opened and mapped is the best link. Some JITs give that moment as wall time. */
static void convert_times(struct pfl_resolver *resolver, struct jit *jit)
{
    struct pfl_jit_log *log = &jit->log;
    uint64_t mapped_time = jit->dump_time;
    struct pfl_jit_code *codes = log->codes.items;
    if (!log->codes.count || (jit->is_recorded_on_monotonic && !log->is_timed_by_tsc))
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

/* As pfl_jit_read_embedded(). */
static bool read_file(struct pfl_resolver *resolver, struct jit *jit,
                      const struct pfl_binary **refusal)
{
    struct pfl_error why;
    int status =
        pfl_jit_search(resolver->symbolizer, jit->key.pid, jit->dump, &jit->hold, &jit->log, &why);
    if (status < 0 && status != PFL_NO_MEMORY)
        return (*refusal = pfl_jit_refusal(&resolver->history->modules.arena, &why));
    if (status > 0 && jit->dump)
        convert_times(resolver, jit);
    return status >= 0;
}

bool pfl_jit_read(struct pfl_resolver *resolver, struct jit *jit)
{
    const struct pfl_binary *refusal = NULL;
    jit->is_searched = true;
    if (!(jit->key.is_embedded ? pfl_jit_read_embedded : read_file)(resolver, jit, &refusal))
        return false;
    if (!refusal && !jit->log.codes.count)
        return true;
    jit->path = jit->dump
                    ? jit->dump->path
                    : pfl_arena_format(&jit->log.arena, "/tmp/perf-%" PRIu32 ".map", jit->key.pid);
    if (!jit->path)
        return false;
    if (!refusal) {
        jit->is_overlapped = calloc(jit->log.codes.count, sizeof(bool));
        return jit->is_overlapped &&
               (jit->modules = calloc(jit->log.codes.count, sizeof(const struct pfl_module *)));
    }
    /* Its start keeps a stored refusal and a new one apart. */
    jit->refusal = pfl_modules_add_generated(&resolver->history->modules, jit->path, NULL,
                                             jit->key.is_embedded, 0);
    return jit->refusal && pfl_resolver_set_binary(resolver, jit->refusal, refusal);
}

static size_t code_index(const struct pfl_mapping *mapping)
{
    return (size_t)(mapping->offset >> 32);
}

static void mark_overlapped(struct jit *jit, const struct pfl_mapping *range)
{
    for (uint64_t at = range->start; jit->space && at < range->end;) {
        const struct pfl_mapping *old = pfl_mappings_from(jit->space->mappings, at);
        if (!old || old->start >= range->end)
            break;
        jit->is_overlapped[code_index(old)] = true;
        at = old->end;
    }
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
        mark_overlapped(jit, &mapping);
        if (!pfl_space_map(&jit->space, mapping))
            return false;
    }
    return true;
}

/* One address, while its module is sought. */
struct query {
    uint64_t address;
    const struct pfl_module *anonymous, *module;
    bool in_embedded;
    bool is_named;  /* the module is a function's; looking at it would cost a cache miss */
    bool is_listed; /* the embedded symbols know of one of the logs that were asked */
};

static struct jit *jit_of(struct pfl_resolver *resolver, const struct process *process,
                          bool in_dump, bool is_embedded)
{
    const struct pfl_module *dump = in_dump ? process->jitdump : NULL;
    struct jit_key key = {process->key, is_embedded, (uintptr_t)dump};
    struct jit *jit = PFL_TABLE_GET(&resolver->jits, struct jit, &key);
    if (!jit || jit->is_met)
        return jit;
    const struct pfl_attr *attr = resolver->record->attr;
    jit->is_met = true;
    jit->dump = dump;
    jit->dump_time = process->jitdump_time;
    jit->is_recorded_on_monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
    if (resolver->notes_generated_code && !resolver->reader &&
        resolver->held_logs < MOST_HELD_LOGS) {
        jit->hold = pfl_jit_hold(process->key, dump);
        resolver->held_logs += jit->hold.is_held;
    }
    return jit;
}

/* NULL if memory runs out. */
static const struct pfl_module *add_function(struct pfl_resolver *resolver, const struct jit *jit,
                                             const struct pfl_jit_code *code)
{
    const struct pfl_module *module = pfl_modules_add_generated(
        &resolver->history->modules, jit->path, code->name, code->start, code->size);
    if (!module || !code->lines)
        return module;
    /* The binary is the resolver's own, like the log. */
    struct pfl_binary *binary = (struct pfl_binary *)pfl_resolver_binary(resolver, module, NULL);
    if (binary)
        binary->jit_lines = code->lines;
    return binary ? module : NULL;
}

struct answer {
    uint64_t key;                    /* an address */
    size_t applied;                  /* how many codes were in the space */
    const struct pfl_module *module; /* or NULL */
    size_t code;                     /* the index of the module's */
};

/* A JIT adds code all the time, but mostly elsewhere. */
static bool still_holds(const struct jit *jit, const struct answer *answer)
{
    return answer->applied == jit->applied || (answer->module && !jit->is_overlapped[answer->code]);
}

/* False if memory runs out. */
static bool find_function(struct pfl_resolver *resolver, struct jit *jit, struct answer *answer)
{
    const struct pfl_mapping *mapping = pfl_space_find(jit->space, answer->key);
    size_t index = mapping ? code_index(mapping) : 0;
    if (mapping && !jit->modules[index] &&
        !(jit->modules[index] = add_function(resolver, jit, &jit->log.codes.items[index])))
        return false;
    answer->module = mapping ? jit->modules[index] : NULL;
    answer->code = index;
    answer->applied = jit->applied;
    return true;
}

/* Leaves the query's module alone if the log has nothing to say. False if memory runs out. */
static bool look_up(struct pfl_resolver *resolver, const struct process *process, bool in_dump,
                    struct query *query)
{
    struct jit *jit = jit_of(resolver, process, in_dump, query->in_embedded);
    if (jit && resolver->notes_generated_code)
        return PFL_TABLE_GET(&jit->hits, struct jit_hit, &query->address);
    if (!jit || (!jit->is_searched && !pfl_jit_read(resolver, jit)))
        return false;
    query->is_listed |= jit->is_listed;
    if (!jit->modules) {
        query->module = jit->refusal ? jit->refusal : query->module;
        return true;
    }
    if (!catch_up(jit, &resolver->record->sample))
        return false;
    struct answer *answer = PFL_TABLE_GET(&jit->answers, struct answer, &query->address);
    if (!answer || (!still_holds(jit, answer) && !find_function(resolver, jit, answer)))
        return false;
    query->is_named = answer->module;
    query->module = answer->module ? answer->module : query->module;
    return true;
}

static void ask_logs(struct pfl_resolver *resolver, struct query *query)
{
    /* A child runs the code that it inherited from the process which mapped it. */
    const struct process *processes[] = {
        resolver->process,
        PFL_TABLE_FIND(&resolver->history->processes, struct process,
                       &query->anonymous->users[0].pid),
    };
    size_t count = processes[1] && processes[1] != processes[0] ? 2 : 1;
    for (size_t i = 0; i < count && !query->is_named; i++) {
        /* A perf map would give the last name of a reused address to all its past, so it only
         * stands in for a dump that is refused. */
        bool has_dump = processes[i]->jitdump;
        resolver->out_of_memory |= !look_up(resolver, processes[i], has_dump, query);
        bool is_refused = query->module != query->anonymous && !query->is_named;
        if (has_dump && (is_refused || resolver->notes_generated_code))
            resolver->out_of_memory |= !look_up(resolver, processes[i], false, query);
    }
}

const struct pfl_module *pfl_jit_module(struct pfl_resolver *resolver,
                                        const struct pfl_module *anonymous, uint64_t address)
{
    struct query embedded = {address, anonymous, anonymous, .in_embedded = true};
    if (resolver->embedded && !resolver->notes_generated_code)
        ask_logs(resolver, &embedded);
    if (embedded.is_named)
        return embedded.module;
    struct query local = {address, anonymous, anonymous, .in_embedded = false};
    ask_logs(resolver, &local);
    /* That this machine lacks the log is no news. */
    return embedded.is_listed && !local.is_named ? embedded.module : local.module;
}

void pfl_jit_free(struct jit *jit)
{
    pfl_jit_log_free(&jit->log);
    pfl_space_release(jit->space);
    pfl_table_free(&jit->hits);
    pfl_table_free(&jit->answers);
    pfl_jit_release(&jit->hold);
    free(jit->modules);
    free(jit->is_overlapped);
}

void pfl_jits_free(struct pfl_table *jits)
{
    for (size_t i = 0; i < jits->count; i++)
        pfl_jit_free(PFL_TABLE_AT(jits, struct jit, i));
    pfl_table_free(jits);
}
