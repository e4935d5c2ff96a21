/* The tasks that ran before the recording, from /proc. The events are open by now, so whatever
 * changes meanwhile has a record of the kernel's, which comes later. A task may end at any
 * point. */
#include "recording/census.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct scan {
    struct pfl_census *census;
    const struct pfl_kernel *kernel;
    struct pfl_error *err;
    struct pfl_table described; /* of struct described_process */
    int status;
};

struct described_process {
    int key;
    bool is_done;
};

/* free() the result. NULL if it is gone or is not ours to read. */
static char *read_task_file(struct scan *scan, int tid, const char *name)
{
    char path[64], *text;
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    ptrdiff_t size = scan->kernel->read_file(scan->kernel->context, path, &text);
    return pfl_event_list_note(scan->census->list, size, path) < 0 ? NULL : text;
}

static void make_up(struct scan *scan, const struct pfl_record *record)
{
    if (scan->status == 0)
        scan->status = scan->census->take(scan->census->context, record, scan->err);
}

static uint64_t take_number(char **at, int base)
{
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

/* The kernel writes a newline in a path as \012. */
static void restore_newlines(char *path)
{
    for (char *at = path; (at = strstr(at, "\\012"));) {
        *at++ = '\n';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
}

/* "7f10c5a00000-7f10c5b55000 r-xp 00026000 fe:00 1573     /usr/lib/libc.so.6" */
static void describe_mapping(struct scan *scan, uint32_t pid, char *line)
{
    struct pfl_record record = {PFL_RECORD_MMAP2, PFL_CPUMODE_USER,
                                .mmap = {.pid = pid, .tid = pid}};
    struct pfl_mmap *mmap = &record.mmap;
    mmap->addr = take_number(&line, 16);
    mmap->len = take_number(&line, 16) - mmap->addr;
    const char *rights = strsep(&line, " ");
    if (!line || strlen(rights) != 4 || (rights[2] != 'x' && !scan->census->wants_data))
        return;
    mmap->prot = (rights[0] == 'r' ? PROT_READ : 0U) | (rights[1] == 'w' ? PROT_WRITE : 0U) |
                 (rights[2] == 'x' ? PROT_EXEC : 0U);
    mmap->flags = rights[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mmap->pgoff = take_number(&line, 16);
    mmap->maj = (uint32_t)take_number(&line, 16);
    mmap->min = (uint32_t)take_number(&line, 16);
    mmap->ino = take_number(&line, 10);
    line += strspn(line, " ");
    restore_newlines(line);
    mmap->filename = *line && strncmp(line, "[anon:", strlen("[anon:")) != 0 ? line : "//anon";

    if (!(mmap->prot & PROT_EXEC))
        record.misc |= PFL_MISC_MMAP_DATA;
    else if (!pfl_file_ids_identify(&scan->census->file_ids, mmap, &mmap->build_id))
        scan->status = pfl_fail_memory(scan->err);
    /* In the record the id takes the inode's place, and embedded names are filed under that. */
    if (mmap->build_id.size) {
        record.misc |= PFL_MISC_MMAP_BUILD_ID;
        mmap->ino = mmap->maj = mmap->min = 0;
    }
    make_up(scan, &record);
}

/* False if this thread shows none, as one that has exited does. */
static bool describe_mappings(struct scan *scan, int pid, int tid)
{
    char *text = read_task_file(scan, tid, "maps");
    bool has_any = text && *text;
    for (char *rest = text; rest && *rest && scan->status == 0;)
        describe_mapping(scan, (uint32_t)pid, strsep(&rest, "\n"));
    free(text);
    return has_any;
}

static void describe_thread(struct scan *scan, int pid, int tid, int parent)
{
    char *name = read_task_file(scan, tid, "comm");
    if (name && *name) {
        name[strlen(name) - 1] = '\0';
        uint32_t creator = (uint32_t)(tid == pid ? parent : pid);
        make_up(scan,
                &(struct pfl_record){PFL_RECORD_FORK, PFL_CPUMODE_USER | PFL_MISC_FORK_SYNTHESIZED,
                                     .task = {(uint32_t)pid, creator, (uint32_t)tid, creator, 0}});
        make_up(scan, &(struct pfl_record){PFL_RECORD_COMM, PFL_CPUMODE_USER,
                                           .comm = {(uint32_t)pid, (uint32_t)tid, name}});
    }
    free(name);
}

static int status_number(const char *status, const char *label)
{
    const char *line = status ? strstr(status, label) : NULL;
    return line ? (int)strtol(line + strlen(label), NULL, 10) : 0;
}

/* `id` is of the process or of any of its threads. */
static void describe_process(struct scan *scan, int id)
{
    char *status = read_task_file(scan, id, "status");
    int pid = status_number(status, "\nTgid:"), parent = status_number(status, "\nPPid:");
    free(status);
    struct described_process *process =
        PFL_TABLE_GET(&scan->described, struct described_process, &pid);
    if (!process)
        scan->status = pfl_fail_memory(scan->err);
    struct pfl_ids threads;
    if (!process || !pid || process->is_done)
        return;
    struct pfl_error why;
    if (pfl_kernel_threads(scan->kernel, pid, &threads, &why) < 0) {
        if (why.cause == PFL_NO_MEMORY || pfl_is_machine_fault(why.os_errno))
            scan->status = pfl_error_copy(scan->err, &why);
        return;
    }
    process->is_done = true;

    /* perf gives a thread its process's mappings only if it knows the process by then. */
    describe_thread(scan, pid, pid, parent);
    bool has_mappings = describe_mappings(scan, pid, pid);
    for (size_t i = 0; i < threads.count && scan->status == 0; i++) {
        if (threads.items[i] == pid)
            continue;
        describe_thread(scan, pid, threads.items[i], parent);
        has_mappings = has_mappings || describe_mappings(scan, pid, threads.items[i]);
    }
    pfl_ids_free(&threads);
}

static int visit_process(void *context, const char *name)
{
    struct scan *scan = context;
    if (isdigit((unsigned char)*name))
        describe_process(scan, (int)strtol(name, NULL, 10));
    return scan->status;
}

int pfl_census_describe_tasks(struct pfl_census *census, struct pfl_error *err)
{
    struct scan scan = {.census = census, .kernel = census->list->options.kernel, .err = err};
    int result = census->sees_all_tasks
                     ? scan.kernel->list_folder(scan.kernel->context, "/proc", visit_process, &scan)
                     : 0;
    if (result < 0 && scan.status == 0)
        scan.status = pfl_fail_kernel(err, result, "cannot list the processes in /proc");
    for (size_t i = 0; i < census->running.count && scan.status == 0; i++)
        describe_process(&scan, census->running.items[i]);
    pfl_table_free(&scan.described);
    return scan.status;
}
