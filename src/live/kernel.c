/* Questions that any kernel table can answer from its files. */
#include "live/kernel.h"

#include "base/vector.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPU_LIMIT = 1 << 16, /* perf.data gives a CPU 16 bits */
};

typedef PFL_VECTOR(int) number_vector;

static int compare_numbers(const void *a, const void *b)
{
    return PFL_COMPARE(*(const int *)a, *(const int *)b);
}

bool pfl_numbers_contain(const struct pfl_numbers *numbers, int number)
{
    return numbers->count &&
           bsearch(&number, numbers->items, numbers->count, sizeof number, compare_numbers);
}

static bool take_cpu(const char **at, unsigned long *cpu)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *cpu = strtoul(*at, &end, 10);
    *at = end;
    return *cpu < CPU_LIMIT;
}

static bool mark_range(const char **at, uint8_t *marks)
{
    unsigned long first, last;
    if (!take_cpu(at, &first))
        return false;
    last = first;
    if (**at == '-' && (++*at, !take_cpu(at, &last) || last < first))
        return false;
    for (; first <= last; first++)
        marks[first / 8] |= (uint8_t)(1 << first % 8);
    return true;
}

int pfl_cpus_parse(const char *text, struct pfl_numbers *cpus, struct pfl_error *err)
{
    static const char separators[] = ", \t\r\n";
    *cpus = (struct pfl_numbers){0};
    uint8_t marks[CPU_LIMIT / 8] = {0};
    for (const char *at = text; *(at += strspn(at, separators));)
        if (!mark_range(&at, marks))
            return pfl_fail(err, PFL_INVALID, "'%s' is not a list of CPUs, such as 0-3,8", text);

    number_vector found = {0};
    for (int byte = 0; byte < CPU_LIMIT / 8; byte++) {
        for (unsigned bits = marks[byte]; bits; bits &= bits - 1) {
            if (!PFL_VECTOR_PUSH(&found, 8 * byte + __builtin_ctz(bits))) {
                free(found.items);
                return pfl_fail_memory(err);
            }
        }
    }
    *cpus = (struct pfl_numbers){found.items, found.count};
    return 0;
}

int pfl_kernel_online_cpus(const struct pfl_kernel *kernel, struct pfl_numbers *cpus,
                           struct pfl_error *err)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    kernel = pfl_kernel_or_linux(kernel);
    *cpus = (struct pfl_numbers){0};
    char *text;
    ptrdiff_t size = kernel->read_file(kernel->context, path, &text);
    if (size < 0)
        return pfl_fail_kernel(err, size, "cannot read %s", path);
    int status = pfl_cpus_parse(text, cpus, err);
    free(text);
    return status;
}

static int add_thread(void *threads, const char *name)
{
    return PFL_VECTOR_PUSH((number_vector *)threads, (int)strtol(name, NULL, 10)) ? 0 : -ENOMEM;
}

int pfl_kernel_threads(const struct pfl_kernel *kernel, int pid, struct pfl_numbers *threads,
                       struct pfl_error *err)
{
    kernel = pfl_kernel_or_linux(kernel);
    *threads = (struct pfl_numbers){0};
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
    *threads = (struct pfl_numbers){found.items, found.count};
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
