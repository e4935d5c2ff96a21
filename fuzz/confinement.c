/* The linker routes the library's calls that take a path through the __wrap_ functions here. */
#include "confinement.h"

#include "base/bytes.h"
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX / 2];
static bool is_confined;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

static const char *path_of(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

void confine(void)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/perflens-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0 && mkdir(path_of("tmp"), 0700) == 0);
        REQUIRE(unsetenv("DEBUGINFOD_URLS") == 0);
    }
    is_confined = true;
}

void release(void)
{
    is_confined = false;
}

const char *put_file(const char *name, struct pfl_bytes contents)
{
    const char *path = path_of(name);
    /* Some file systems write a file to the disk at once if it was truncated. */
    unlink(path);
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(contents.data, 1, contents.size, file) == contents.size);
    REQUIRE(fclose(file) == 0);
    return path;
}

struct pfl_symbolizer_options confined_names(void)
{
    return (struct pfl_symbolizer_options){sizeof(struct pfl_symbolizer_options), .symfs = folder,
                                           .build_id_cache = folder};
}

static bool is_hidden(const char *path)
{
    const char *rest = pfl_starts_with(path, folder) ? path + strlen(folder) : NULL;
    bool is_inside = rest && (!*rest || *rest == '/') && !strstr(rest, "..");
    if (!is_confined || is_inside || !*path)
        return false;
    errno = ENOENT;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(open64) __wrap_open64, __real_open64;
__typeof__(stat64) __wrap_stat64, __real_stat64;
__typeof__(statx) __wrap_statx, __real_statx;
__typeof__(access) __wrap_access, __real_access;

int __wrap_open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return is_hidden(path) ? -1 : __real_open64(path, flags, mode);
}

int __wrap_stat64(const char *path, struct stat64 *status)
{
    return is_hidden(path) ? -1 : __real_stat64(path, status);
}

int __wrap_statx(int base, const char *path, int flags, unsigned mask, struct statx *status)
{
    return is_hidden(path) ? -1 : __real_statx(base, path, flags, mask, status);
}

int __wrap_access(const char *path, int mode)
{
    return is_hidden(path) ? -1 : __real_access(path, mode);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
