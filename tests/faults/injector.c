/* Stands between a program and its libraries, through the linker's --wrap, and fails one call.
 * A call is known by its "site": a hash of the return addresses that lead to it.
 *
 *   FAULT_LOG=PATH       appends "SITE FUNCTION ADDRESS..." for each call
 *   FAULT_SITE=SITE      the first call from there fails, and is the only one logged
 *   FAULT_COMMAND=TEXT   it does not fail, but this shell command runs just before it
 *   FAULT_DEPTH=N        how many return addresses tell sites apart
 *   FAULT_INTERRUPTS=1   every other read and write is interrupted, and the rest are short
 *
 * A program that ends with a descriptor or a mapping left over gets STATUS_LEAK. */
#include <dirent.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* NOLINTBEGIN(bugprone-*, cert-*, readability-*): the linker fixes the names, libc the types. */

enum {
    STATUS_LEAK = 98,
    MOST_FRAMES = 64,
};

extern const char __executable_start[], etext[];

static struct {
    pid_t pid;
    int log, depth, descriptors;
    uint64_t site;
    const char *command;
    bool interrupts;
} plan;
static atomic_bool has_struck;
static atomic_int mappings, transfers;

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += epoll_wait(fd, &(struct epoll_event){0}, 1, 0) >= 0 || errno != EBADF;
    return count;
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

__attribute__((constructor)) static void read_plan(void)
{
    plan.log = open(setting("FAULT_LOG", "/dev/null"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    plan.site = strtoull(setting("FAULT_SITE", "0"), NULL, 16);
    plan.depth = (int)strtol(setting("FAULT_DEPTH", "60"), NULL, 10);
    plan.command = getenv("FAULT_COMMAND");
    plan.interrupts = getenv("FAULT_INTERRUPTS");
    plan.descriptors = count_descriptors();
    plan.pid = getpid();
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    int descriptors = count_descriptors() - plan.descriptors;
    if (descriptors || mappings) {
        fprintf(stderr, "leaked %d descriptors and %d mappings\n", descriptors, mappings);
        _exit(STATUS_LEAK);
    }
}

static __attribute__((noinline)) bool fails(const char *function, int failure)
{
    if (has_struck || getpid() != plan.pid)
        return false;
    int saved_errno = errno;
    void *frames[MOST_FRAMES];
    char addresses[MOST_FRAMES * 20] = "";
    uint64_t site = 0;
    for (int i = 0, used = 0, taken = -2, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        const char *frame = frames[i];
        if (frame < __executable_start || frame >= etext)
            continue;
        size_t offset = (size_t)(frame - __executable_start) - 1;
        site = taken++ < plan.depth ? (site + offset) * UINT64_C(0x100000001b3) : site;
        used += sprintf(addresses + used, " %zx", offset);
    }
    bool strikes = site == plan.site && !atomic_exchange(&has_struck, true);
    if (strikes || !plan.site)
        dprintf(plan.log, "%" PRIx64 " %s%s\n", site, function, addresses);
    if (strikes && plan.command && system(plan.command) != 0)
        abort();
    errno = strikes && !plan.command ? failure : saved_errno;
    return strikes && !plan.command;
}

static bool is_interrupted(size_t *size)
{
    if (!plan.interrupts)
        return false;
    *size -= *size / 2;
    errno = EINTR;
    return transfers++ % 2;
}

static bool spoil(FILE *file)
{
    file->_flags |= _IO_ERR_SEEN;
    return false;
}

/* The build finds the names to wrap in lines that begin with these macros. */
#define WRAPPER(type, name, parameters) \
    type __real_##name parameters;      \
    type __wrap_##name parameters;      \
    type __wrap_##name parameters
#define WRAP(type, name, parameters, arguments, failure, result)           \
    WRAPPER(type, name, parameters)                                        \
    {                                                                      \
        return fails(#name, failure) ? (result) : __real_##name arguments; \
    }
#define WRAP_TRANSFER(type, name, parameters, arguments, failure)                             \
    WRAPPER(type, name, parameters)                                                           \
    {                                                                                         \
        return is_interrupted(&size) || fails(#name, failure) ? -1 : __real_##name arguments; \
    }

/* clang-format off */
WRAP(void *, malloc, (size_t a), (a), ENOMEM, NULL)
WRAP(void *, calloc, (size_t a, size_t b), (a, b), ENOMEM, NULL)
WRAP(void *, realloc, (void *a, size_t b), (a, b), ENOMEM, NULL)
WRAP(void *, reallocarray, (void *a, size_t b, size_t c), (a, b, c), ENOMEM, NULL)
WRAP(int, posix_memalign, (void **a, size_t b, size_t c), (a, b, c), ENOMEM, ENOMEM)
WRAP(char *, strdup, (const char *a), (a), ENOMEM, NULL)
WRAP(char *, strndup, (const char *a, size_t b), (a, b), ENOMEM, NULL)
WRAP(int, vasprintf, (char **a, const char *b, va_list c), (a, b, c), ENOMEM, -1)
WRAP(char *, realpath, (const char *a, char *b), (a, b), ENOMEM, NULL)
WRAP(void *, newlocale, (int a, const char *b, void *c), (a, b, c), ENOMEM, NULL)

WRAP(int, open64, (const char *a, int b, mode_t c), (a, b, c), EMFILE, -1)
WRAP(int, openat64, (int a, const char *b, int c, mode_t d), (a, b, c, d), EMFILE, -1)
WRAP(int, mkostemp64, (char *a, int b), (a, b), EMFILE, -1)
WRAP(char *, mkdtemp, (char *a), (a), ENOSPC, NULL)
WRAP(int, mkdir, (const char *a, mode_t b), (a, b), ENOSPC, -1)
WRAP(int, rename, (const char *a, const char *b), (a, b), EIO, -1)
WRAP(int, renameat, (int a, const char *b, int c, const char *d), (a, b, c, d), EIO, -1)
WRAP(int, stat64, (const char *a, void *b), (a, b), EIO, -1)
WRAP(int, fstat64, (int a, void *b), (a, b), EIO, -1)
WRAP(int, fstatfs64, (int a, void *b), (a, b), EIO, -1)
WRAP(int, statx, (int a, const char *b, int c, unsigned d, void *e), (a, b, c, d, e), EIO, -1)
WRAP(int, access, (const char *a, int b), (a, b), EIO, -1)
WRAP(ssize_t, readlink, (const char *a, char *b, size_t c), (a, b, c), EIO, -1)
WRAP(int, fcntl64, (int a, int b, void *c), (a, b, c), EMFILE, -1)
WRAP(int, ioctl, (int a, unsigned long b, void *c), (a, b, c), ENOMEM, -1)
WRAP(DIR *, opendir, (const char *a), (a), EMFILE, NULL)
WRAP(void *, readdir64, (DIR *a), (a), EIO, NULL)
WRAP(int, scandir64, (const char *a, void *b, void *c, void *d), (a, b, c, d), ENOMEM, -1)
WRAP_TRANSFER(ssize_t, read, (int a, void *b, size_t size), (a, b, size), EIO)
WRAP_TRANSFER(ssize_t, pread64, (int a, void *b, size_t size, off_t d), (a, b, size, d), EIO)
WRAP_TRANSFER(ssize_t, write, (int a, const void *b, size_t size), (a, b, size), ENOSPC)
WRAP_TRANSFER(ssize_t, pwrite64, (int a, const void *b, size_t size, off_t d), (a, b, size, d), ENOSPC)

WRAP(FILE *, fopen64, (const char *a, const char *b), (a, b), EMFILE, NULL)
WRAP(FILE *, fdopen, (int a, const char *b), (a, b), ENOMEM, NULL)
WRAP(FILE *, fopencookie, (void *a, const char *b, cookie_io_functions_t c), (a, b, c), ENOMEM, NULL)
WRAP(FILE *, setmntent, (const char *a, const char *b), (a, b), EMFILE, NULL)
WRAP(char *, fgets, (char *a, int b, FILE *c), (a, b, c), EIO, (spoil(c), NULL))
WRAP(size_t, fread, (void *a, size_t b, size_t c, FILE *d), (a, b, c, d), EIO, spoil(d))
WRAP(size_t, fwrite, (const void *a, size_t b, size_t c, FILE *d), (a, b, c, d), ENOSPC, spoil(d))
WRAP(ssize_t, __getdelim, (char **a, size_t *b, int c, FILE *d), (a, b, c, d), ENOMEM, -1)
WRAP(int, fflush, (FILE *a), (a), ENOSPC, (spoil(a), EOF))
WRAP(int, fclose, (FILE *a), (a), EIO, (__real_fclose(a), EOF))
WRAP(int, close, (int a), (a), EIO, (__real_close(a), -1))

WRAP(int, pipe2, (int *a, int b), (a, b), EMFILE, -1)
WRAP(int, socketpair, (int a, int b, int c, int *d), (a, b, c, d), EMFILE, -1)
WRAP(ssize_t, send, (int a, const void *b, size_t c, int d), (a, b, c, d), ENOMEM, -1)
WRAP(pid_t, fork, (void), (), ENOMEM, -1)
WRAP(int, pthread_create, (pthread_t *a, void *b, void *c, void *d), (a, b, c, d), ENOMEM, ENOMEM)
WRAP(int, epoll_create1, (int a), (a), EMFILE, -1)
WRAP(int, eventfd, (unsigned a, int b), (a, b), EMFILE, -1)
WRAP(int, timerfd_create, (int a, int b), (a, b), EMFILE, -1)
WRAP(int, ppoll, (void *a, nfds_t b, void *c, void *d), (a, b, c, d), ENOMEM, -1)
WRAP(ssize_t, getrandom, (void *a, size_t b, unsigned c), (a, b, c), EIO, -1)
WRAP(long, syscall, (long a, long b, long c, long d, long e, long f), (a, b, c, d, e, f), EMFILE, -1)

WRAP(void *, ZSTD_createCCtx, (void), (), ENOMEM, NULL)
WRAP(void *, ZSTD_createDStream, (void), (), ENOMEM, NULL)
WRAP(void *, libdeflate_alloc_compressor, (int a), (a), ENOMEM, NULL)
WRAP(void *, libdeflate_alloc_decompressor, (void), (), ENOMEM, NULL)
WRAP(Elf *, elf_begin, (int a, Elf_Cmd b, Elf *c), (a, b, c), ENOMEM, NULL)
WRAP(Elf *, elf_memory, (char *a, size_t b), (a, b), ENOMEM, NULL)
WRAP(Elf_Data *, elf_getdata, (Elf_Scn *a, Elf_Data *b), (a, b), EIO, NULL)
WRAP(Dwarf *, dwarf_begin_elf, (Elf *a, Dwarf_Cmd b, Elf_Scn *c), (a, b, c), ENOMEM, NULL)
WRAP(Dwarf_CFI *, dwarf_getcfi_elf, (Elf *a), (a), EIO, NULL)
WRAP(int, dwarf_cfi_addrframe, (void *a, Dwarf_Addr b, void *c), (a, b, c), ENOMEM, -1)
/* clang-format on */

/* Only adding can fail. */
WRAPPER(int, epoll_ctl, (int epoll_fd, int operation, int fd, struct epoll_event *event))
{
    bool is_refused = operation == EPOLL_CTL_ADD && fails("epoll_ctl", ENOMEM);
    return is_refused ? -1 : __real_epoll_ctl(epoll_fd, operation, fd, event);
}

WRAPPER(void *, mmap64, (void *a, size_t b, int c, int d, int e, off_t f))
{
    void *address = fails("mmap64", ENOMEM) ? MAP_FAILED : __real_mmap64(a, b, c, d, e, f);
    mappings += address != MAP_FAILED;
    return address;
}

WRAPPER(int, munmap, (void *address, size_t size))
{
    mappings--;
    return __real_munmap(address, size);
}

/* NOLINTEND(bugprone-*, cert-*, readability-*) */
