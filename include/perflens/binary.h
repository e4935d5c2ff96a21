/* From a place in a binary or in the kernel to its function, inlined calls and source line. */
#ifndef PERFLENS_BINARY_H
#define PERFLENS_BINARY_H

#include "base.h"

PFL_BEGIN_API

enum pfl_module_kind {
    PFL_MODULE_FILE, /* an executable or a shared library */
    PFL_MODULE_VDSO,
    PFL_MODULE_ANONYMOUS, /* code that no file backs, such as a JIT's */
    PFL_MODULE_KERNEL,
    PFL_MODULE_KERNEL_MODULE,
    PFL_MODULE_KERNEL_SYMBOL, /* one function that a KSYMBOL record announced, such as BPF code */
    PFL_MODULE_JIT, /* one function that a perf map or jitdump announced; `path` is that file */
};

/* A process that mapped a file, and where. */
struct pfl_module_user {
    uint32_t pid;
    uint64_t start, end;
};

/* What a recording knows of one piece of mapped code. What it does not know is zero, but
 * `path` and `name` are never NULL.
 *
 * A place in a module is its "offset": the offset in the file for PFL_MODULE_FILE and
 * PFL_MODULE_VDSO, and the run-time address for the other kinds. */
struct pfl_module {
    enum pfl_module_kind kind;
    const char *path; /* as recorded, less " (deleted)"; "[kernel.kallsyms]" for the kernel */
    const char *name; /* for display: "libc.so.6", "[kernel.kallsyms]", "[ext4]", "[vdso]" */
    struct pfl_build_id build_id;
    bool deleted; /* the file had been unlinked when the mapping was recorded */
    uint64_t inode;
    uint64_t inode_generation;

    uint64_t start, size; /* the kernel kinds and PFL_MODULE_JIT: where the code was, as recorded;
                             PFL_MODULE_VDSO: where one process had it, which tells its word size */
    const char *symbol;   /* PFL_MODULE_KERNEL: a symbol such as "_text", to undo KASLR with;
                             PFL_MODULE_KERNEL_SYMBOL and PFL_MODULE_JIT: the function's name */
    uint64_t symbol_address; /* where that symbol was; 0 if addresses were hidden */

    /* The first and the latest. While one lives, its file is found even in a container or deleted.
     */
    struct pfl_module_user users[2];
    uint64_t room_to_grow[4];
};

/* Whether a module's names can be had, and how far they can be trusted. */
enum pfl_binary_status {
    PFL_BINARY_VERIFIED,   /* the build id, or else inode and modification time, match */
    PFL_BINARY_UNVERIFIED, /* nothing could be compared; names are given all the same */
    PFL_BINARY_MISSING,    /* not found, or not readable */
    PFL_BINARY_MISMATCH,   /* found, but it is not the one that was recorded */
    PFL_BINARY_HIDDEN,     /* the kernel hid its addresses from the recording or from us */
    PFL_BINARY_NO_FILE,    /* anonymous code */
};

struct pfl_symbol {
    const char *name; /* as the linker knows it: see pfl_symbolizer_demangle() */
    uint64_t start;   /* the module offset of its first byte */
    /* What follows "NAME@" in the symbol table: "V1", or "@V2" for the default version; or NULL. */
    const char *version;
    uint64_t room_to_grow[2];
};

/* How much to find out about a place. Each level costs more, and includes those before it. */
enum pfl_detail {
    PFL_DETAIL_FUNCTION, /* from the symbol table alone */
    PFL_DETAIL_INLINES,  /* the calls that were inlined there */
    PFL_DETAIL_LINES,    /* a file and a line for each frame */
};

struct pfl_source_frame {
    /* The linker's name (see pfl_symbolizer_demangle()), or else a qualified one such as "ns::f".
     * NULL if only the line is known, which is never so for an inlined frame. */
    const char *name;
    const char *file; /* NULL if unknown or not asked for */
    uint32_t line;    /* of the place itself, or of the call to the frame before; 0 if unknown */
    bool is_inlined;  /* into the next frame */
    uint64_t room_to_grow[2];
};

struct pfl_symbolizer_options {
    size_t size;
    const char *symfs;          /* look for binaries below this folder, not below / */
    const char *kallsyms;       /* a copy of the recorded kernel's /proc/kallsyms; may be a pipe */
    const char *build_id_cache; /* perf's cache; by default $PERF_BUILDID_DIR or ~/.debug */
    bool use_threads;           /* pfl_symbolizer_prefetch() may start up to four threads */
    enum pfl_detail prefetch_detail; /* what they prepare for */
    const char *vmlinux;             /* the recorded kernel's ELF file, in place of kallsyms */
};

/* What tells the recorded binaries from others when a module has no build id. */
struct pfl_origin {
    const char *arch;           /* as `uname -m` gives it, or NULL */
    const char *kernel_release; /* as `uname -r` gives it, or NULL */
    const char *kallsyms;       /* a copy that was saved with the recording, or NULL */
    int64_t finished_ns;        /* wall time by which the recording had ended, or 0 */
    uint32_t owner;       /* the uid of the recording's file, whose perf maps are trusted; or 0 */
    const char *hostname; /* as `uname -n` gives it, or NULL */
    uint64_t room_to_grow[8];
};

/* Finds, checks and reads binaries, each once and only when it is asked about. */
struct pfl_symbolizer;

/* One module's names. It lives as long as its symbolizer. */
struct pfl_binary;

/* Copies the strings that it is given; `origin` may be NULL. Fails with PFL_SYSTEM if options name
 * a symfs, kallsyms or vmlinux that is not there. */
struct pfl_symbolizer *pfl_symbolizer_open(const struct pfl_symbolizer_options *options,
                                           const struct pfl_origin *origin, struct pfl_error *err);
void pfl_symbolizer_close(struct pfl_symbolizer *symbolizer);

/* A hint that the module will be loaded: slow reading may begin in the background. The module is
 * copied, and may change before it is loaded. Hint at the kernel before its modules. */
void pfl_symbolizer_prefetch(struct pfl_symbolizer *symbolizer, const struct pfl_module *module);

/* Keep the result: each call looks for the file again, though it reads no file twice. A kernel
 * module is checked against `kernel`, the recording's PFL_MODULE_KERNEL, which may be NULL.
 * A binary that is missing or wrong is a result, with a status. Only lack of memory is an error. */
const struct pfl_binary *pfl_symbolizer_load(struct pfl_symbolizer *symbolizer,
                                             const struct pfl_module *module,
                                             const struct pfl_module *kernel,
                                             struct pfl_error *err);

enum pfl_binary_status pfl_binary_status(const struct pfl_binary *binary);

/* Why the binary gives no names, and the remedy, as a sentence. NULL if it gives names.
 * The right file may have a problem too: that it has no symbols. */
const char *pfl_binary_problem(const struct pfl_binary *binary);

/* Why a binary gives less than it could, such as a debug file of another build, as a sentence; or
 * NULL. Debug information is read on demand, so ask after the look-ups. */
const char *pfl_binary_warning(const struct pfl_binary *binary);

/* Finds the function that holds a module offset. The name lives as long as the symbolizer.
 * Aliases are compared at each call, so ask once for each offset. */
bool pfl_binary_find(const struct pfl_binary *binary, uint64_t offset, struct pfl_symbol *symbol);

/* The source frames at a module offset, innermost first. The last is the real function, and has
 * the name that pfl_binary_find() gives, if it gives one. For a return address, ask about the byte
 * before it. Returns their number, which is 0 if nothing is known, or PFL_NO_MEMORY.
 * The array is valid until the next call; its strings live as long as the symbolizer. */
int pfl_symbolizer_frames(struct pfl_symbolizer *symbolizer, const struct pfl_binary *binary,
                          uint64_t offset, enum pfl_detail detail,
                          const struct pfl_source_frame **frames, struct pfl_error *err);

enum pfl_name_style {
    PFL_NAME_SHORT, /* "ns::f<int>", as perf shows it */
    PFL_NAME_FULL,  /* "ns::f<int>(char const*) const", which tells overloads apart */
};

/* The C++ or Rust name behind a linker's name; any other name comes back as it is. The result is
 * valid until the next call. NULL means that memory ran out. A name of over 8 KiB, or one that
 * would expand to over 64 KiB, stays mangled. This call and pfl_binary_find() may need 2 MiB of
 * stack for the worst of names. */
const char *pfl_symbolizer_demangle(struct pfl_symbolizer *symbolizer, const char *name,
                                    enum pfl_name_style style);

PFL_END_API

#endif
