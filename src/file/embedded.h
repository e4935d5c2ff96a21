/* The section of embedded symbols, in memory: strings, and tables of numbers. It is stored by
 * users, so docs/embedded-symbols.md is a contract: add columns and tables only at the end.
 *
 * A reference to a string or a frame is its index + 1, or 0 for none. A zeroed section is empty. */
#ifndef PFL_FILE_EMBEDDED_H
#define PFL_FILE_EMBEDDED_H

#include "base/buffer.h"
#include "base/pool.h"
#include "base/vector.h"

#include <perflens/file.h>

enum {
    EMBEDDED_DEEPEST_INLINING = 8192,
    EMBEDDED_STATUS_COUNT = 6, /* of enum pfl_binary_status */
};

/* Its places follow those of the module before it. */
struct embedded_module {
    struct embedded_module_key {
        uint64_t kind, path, build_id, inode, inode_generation, deleted, start, size;
    } key;
    uint64_t status, problem, warning, place_count;
};

/* In rising order of offset within a module. */
struct embedded_place {
    uint64_t offset;
    uint64_t symbol, version, start;
    uint64_t frame; /* the innermost */
};

struct embedded_frame {
    uint64_t name, file, line;
    uint64_t caller; /* the earlier frame into which this one is inlined */
};

/* A perf map or a jitdump. Its codes follow those of the one before it. */
struct embedded_jit {
    struct embedded_jit_key {
        uint64_t pid, dump_path, dump_inode;
    } key;
    uint64_t status, problem, code_count;
};

struct embedded_code {
    uint64_t time, start, size, name;
    uint64_t first_line, line_count;
};

struct embedded_line {
    uint64_t offset, number, file;
};

/* In the order of their encoding: X(name of the table, type of a row, columns that it must have).
 * A table that need have none may be missing. */
#define EMBEDDED_TABLES(X)                 \
    X(modules, struct embedded_module, 12) \
    X(places, struct embedded_place, 5)    \
    X(frames, struct embedded_frame, 4)    \
    X(jits, struct embedded_jit, 6)        \
    X(codes, struct embedded_code, 4)      \
    X(lines, struct embedded_line, 0)

struct pfl_embedded {
    struct pfl_pool strings;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member. */
#define EMBEDDED_MEMBER(name, type, least) PFL_VECTOR(type) name;
    EMBEDDED_TABLES(EMBEDDED_MEMBER)
#undef EMBEDDED_MEMBER

    /* Set by decoding. */
    struct pfl_embedded_symbols summary;
    struct pfl_table module_index, jit_index;
};

/* Whether a feature's bytes are ours, of any version. Those have no byte order. */
bool pfl_is_embedded_section(uint32_t feature_id, struct pfl_bytes bytes);

/* Fills an empty section, of which only the version is set if that is a later one. Fails with
 * PFL_MALFORMED or PFL_NO_MEMORY, and leaves it empty. */
int pfl_embedded_decode(struct pfl_embedded *section, struct pfl_bytes bytes,
                        struct pfl_error *err);
int pfl_embedded_encode(struct pfl_embedded *section, struct pfl_buffer *bytes,
                        struct pfl_error *err);
void pfl_embedded_free(struct pfl_embedded *section);

/* For pfl_embedded_decode(): checks every reference, and makes the indexes. */
int pfl_embedded_index(struct pfl_embedded *section, struct pfl_error *err);

/* These give NULL if there is no such row, and else also the first of its places or codes. */
const struct embedded_module *pfl_embedded_module(const struct pfl_embedded *section,
                                                  const struct embedded_module_key *key,
                                                  size_t *first_place);
const struct embedded_jit *pfl_embedded_jit(const struct pfl_embedded *section,
                                            const struct embedded_jit_key *key, size_t *first_code);

static inline const char *pfl_embedded_string(const struct pfl_embedded *section,
                                              uint64_t reference)
{
    return reference ? (const char *)pfl_pool_at(&section->strings, (size_t)reference - 1).data
                     : NULL;
}

/* The reference to a string, which may be NULL. One that the section lacks gets a reference that no
 * row has. */
uint64_t pfl_embedded_reference(const struct pfl_embedded *section, const char *text);
/* The same, but it is added. False if memory runs out. */
bool pfl_embedded_add_string(struct pfl_embedded *section, const char *text, uint64_t *reference);

#endif
