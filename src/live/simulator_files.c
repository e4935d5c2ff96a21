/* The simulated /proc, /sys and tracefs. Folders are implied by the paths of files. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/pool.h"
#include "live/simulator.h"

#include <inttypes.h>
#include <stdlib.h>

static struct simulated_file *find_file(const struct pfl_simulator *simulator, const char *path)
{
    for (size_t i = 0; i < simulator->files.count; i++)
        if (strcmp(simulator->files.items[i].path, path) == 0)
            return &simulator->files.items[i];
    return NULL;
}

/* Both are in the arena, or NULL if it has run out. */
static bool put_file(struct pfl_simulator *simulator, const char *path, const char *text)
{
    if (!path || !text)
        return false;
    struct simulated_file *file = find_file(simulator, path);
    if (file)
        file->text = text;
    return file || PFL_VECTOR_PUSH(&simulator->files, (struct simulated_file){path, text});
}

int pfl_simulator_set_file(struct pfl_simulator *simulator, const char *path, const char *text,
                           struct pfl_error *err)
{
    struct pfl_arena *arena = &pfl_simulator_lock(simulator)->arena;
    bool is_put = put_file(simulator, pfl_arena_string(arena, path), pfl_arena_string(arena, text));
    return pfl_simulator_unlock(simulator, is_put ? 0 : pfl_fail_memory(err));
}

static bool put_tracepoint(struct pfl_simulator *simulator, struct pfl_tracepoint *tracepoint,
                           const char *format)
{
    struct pfl_arena *arena = &simulator->arena;
    const char *folder = pfl_arena_format(arena, PFL_SIMULATED_TRACEFS "/events/%s/%s",
                                          tracepoint->system, tracepoint->name);
    return folder &&
           put_file(simulator, pfl_arena_format(arena, "%s/format", folder),
                    pfl_arena_string(arena, format)) &&
           put_file(simulator, pfl_arena_format(arena, "%s/id", folder),
                    pfl_arena_format(arena, "%" PRIu64 "\n", tracepoint->id)) &&
           PFL_VECTOR_PUSH(&simulator->tracepoints, tracepoint);
}

int pfl_simulator_add_tracepoint(struct pfl_simulator *simulator, const char *system,
                                 const char *format, struct pfl_error *err)
{
    struct pfl_error fault;
    struct pfl_tracepoint *tracepoint =
        pfl_tracepoint_parse(system, format, strlen(format), NULL, &fault);
    if (!tracepoint)
        return pfl_error_copy(err, &fault);
    bool is_put = put_tracepoint(pfl_simulator_lock(simulator), tracepoint, format);
    if (!is_put)
        pfl_tracepoint_free(tracepoint);
    return pfl_simulator_unlock(simulator, is_put ? 0 : pfl_fail_memory(err));
}

/* The number after `prefix`, or 0. Steps over both. */
static int take_number(const char **path, const char *prefix)
{
    if (!pfl_starts_with(*path, prefix))
        return 0;
    char *end;
    long number = strtol(*path + strlen(prefix), &end, 10);
    *path = end;
    return (int)number;
}

/* /proc/PID/task/TID/children */
static bool write_children(const struct pfl_simulator *simulator, const char *path,
                           struct pfl_buffer *text)
{
    int tid = take_number(&path, "/proc/") ? take_number(&path, "/task/") : 0;
    if (strcmp(path, "/children") != 0 || !pfl_simulator_task(simulator, tid))
        return false;
    for (size_t i = 0; i < simulator->tasks.count; i++) {
        struct simulated_task task = simulator->tasks.items[i];
        if (task.parent == tid && task.pid == task.tid)
            pfl_buffer_format(text, "%d ", task.pid);
    }
    return true;
}

static ptrdiff_t simulated_read_file(void *context, const char *path, char **text)
{
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    struct pfl_buffer contents = {0};
    const struct simulated_file *file = find_file(simulator, path);
    if (file)
        pfl_buffer_string(&contents, file->text);
    bool exists = file || write_children(simulator, path, &contents);
    pfl_simulator_unlock(simulator, 0);

    const char *whole = exists ? pfl_buffer_text(&contents) : NULL;
    *text = whole ? strdup(whole) : NULL;
    pfl_buffer_close(&contents, NULL);
    return *text ? (ptrdiff_t)strlen(*text) : exists ? -ENOMEM : -ENOENT;
}

static int simulated_append_file(void *context, const char *path, const char *text)
{
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    const struct simulated_file *file = find_file(simulator, path);
    int result = file ? pfl_simulator_verdict(simulator, PFL_CALL_APPEND_FILE) : -ENOENT;
    if (result == 0 && simulator->options.unprivileged)
        result = -EACCES;
    if (result == 0 && !put_file(simulator, file->path,
                                 pfl_arena_format(&simulator->arena, "%s%s", file->text, text)))
        result = -ENOMEM;
    pfl_simulator_log(simulator, PFL_CALL_APPEND_FILE, NULL, text, result);
    return pfl_simulator_unlock(simulator, result);
}

static int collect_names(const struct pfl_simulator *simulator, const char *folder,
                         struct pfl_pool *names)
{
    const char *rest = folder;
    int pid = take_number(&rest, "/proc/");
    for (size_t i = 0; pid && strcmp(rest, "/task") == 0 && i < simulator->tasks.count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", simulator->tasks.items[i].tid);
        if (simulator->tasks.items[i].pid == pid && !pfl_pool_string(names, name))
            return -ENOMEM;
    }
    size_t length = strlen(folder);
    for (size_t i = 0; i < simulator->files.count; i++) {
        const char *path = simulator->files.items[i].path;
        if (pfl_starts_with(path, folder) && path[length] == '/' &&
            pfl_pool_intern(names, path + length + 1, strcspn(path + length + 1, "/")) < 0)
            return -ENOMEM;
    }
    if (pfl_pool_count(names))
        return 0;
    return find_file(simulator, folder) ? -ENOTDIR : -ENOENT;
}

static int simulated_list_folder(void *context, const char *path, pfl_name_visitor *visitor,
                                 void *visitor_context)
{
    /* The visitor may call the table in its turn. */
    struct pfl_pool names = {0};
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    int result = pfl_simulator_unlock(simulator, collect_names(simulator, path, &names));
    for (size_t i = 0; result >= 0 && i < pfl_pool_count(&names); i++)
        result = visitor(visitor_context, (const char *)pfl_pool_at(&names, i).data);
    pfl_pool_free(&names);
    return PFL_MIN(result, 0);
}

void pfl_simulate_files(struct pfl_kernel *kernel)
{
    kernel->read_file = simulated_read_file;
    kernel->append_file = simulated_append_file;
    kernel->list_folder = simulated_list_folder;
}
