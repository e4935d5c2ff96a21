/* Questions that any kernel table can answer from its files. */
#include "live/kernel.h"

#include "base/vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef PFL_VECTOR(int) number_vector;

static int compare_numbers(const void *a, const void *b)
{
    return PFL_COMPARE(*(const int *)a, *(const int *)b);
}

int pfl_kernel_online_cpus(const struct pfl_kernel *kernel, struct pfl_ids *cpus,
                           struct pfl_error *err)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    kernel = pfl_kernel_or_linux(kernel);
    *cpus = (struct pfl_ids){0};
    char *text;
    ptrdiff_t size = kernel->read_file(kernel->context, path, &text);
    if (size < 0)
        return pfl_fail_kernel(err, size, "cannot read %s", path);
    int status = pfl_ids_parse(cpus, text, err);
    free(text);
    return status;
}

static int add_thread(void *threads, const char *name)
{
    return PFL_VECTOR_PUSH((number_vector *)threads, (int)strtol(name, NULL, 10)) ? 0 : -ENOMEM;
}

int pfl_kernel_threads(const struct pfl_kernel *kernel, int pid, struct pfl_ids *threads,
                       struct pfl_error *err)
{
    kernel = pfl_kernel_or_linux(kernel);
    *threads = (struct pfl_ids){0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    number_vector found = {0};
    int result = kernel->list_folder(kernel->context, path, add_thread, &found);
    if (result < 0) {
        free(found.items);
        return pfl_fail_kernel(err, result == -ENOENT ? -ESRCH : result,
                               "cannot list the threads of process %d", pid);
    }
    pfl_sort(found.items, found.count, sizeof *found.items, compare_numbers);
    *threads = (struct pfl_ids){found.items, found.count};
    return 0;
}

int64_t pfl_kernel_setting(const struct pfl_kernel *kernel, const char *path, int64_t otherwise)
{
    char *text, *end;
    if (kernel->read_file(kernel->context, path, &text) < 0)
        return otherwise;
    int64_t value = strtoll(text, &end, 10);
    if (end == text)
        value = otherwise;
    free(text);
    return value;
}
