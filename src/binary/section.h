/* The bytes of an ELF section, and a checked cursor over them. A plain section is read block by
 * block as cursors reach it, so that cost follows use and a shrinking file is no fault. A
 * compressed one is inflated whole. Bytes that have been read never move. */
#ifndef PFL_BINARY_SECTION_H
#define PFL_BINARY_SECTION_H

#include "base/bytes.h"
#include "binary/elf_file.h"

enum {
    SECTION_MOST_EXPANSION = 1032, /* all that deflate can do */
};

/* A zeroed section is empty. */
struct pfl_section {
    const struct pfl_elf_file *file;
    uint64_t file_offset, size;
    uint8_t *bytes;
    bool *has_block; /* NULL if all bytes are there */
};

static inline bool pfl_section_is_compressed(const struct pfl_elf_section *place)
{
    return place->is_compressed || pfl_starts_with(place->name, ".zdebug");
}

/* `place` may be NULL. Fails with PFL_MALFORMED, PFL_UNSUPPORTED for an unknown compression,
 * PFL_LIMIT for too great an expansion, or PFL_NO_MEMORY, and leaves the section empty then. */
int pfl_section_open(struct pfl_section *section, const struct pfl_elf_file *file,
                     const struct pfl_elf_section *place);
void pfl_section_close(struct pfl_section *section);

/* NULL if the range is not within the section, or cannot be read. */
const uint8_t *pfl_section_load(struct pfl_section *section, uint64_t offset, uint64_t size);

/* After a failure, a cursor stays at its end and gives zeros. So parsers check once. */
struct pfl_cursor {
    struct pfl_section *section;
    uint64_t at, end;
    uint64_t loaded; /* what lies between `at` and this is in memory, and before `end` */
    bool swap, has_failed;
};

static inline void pfl_cursor_fail(struct pfl_cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->has_failed = true;
}

static inline struct pfl_cursor pfl_cursor_at(struct pfl_section *section, uint64_t offset)
{
    struct pfl_cursor cursor = {section, offset, section->size,
                                .swap = section->file && section->file->swap};
    if (offset > section->size)
        pfl_cursor_fail(&cursor);
    return cursor;
}

PFL_INLINE void pfl_cursor_skip(struct pfl_cursor *cursor, uint64_t size)
{
    if (PFL_LIKELY(size <= cursor->end - cursor->at))
        cursor->at += size;
    else
        pfl_cursor_fail(cursor);
}

/* Passes over `size` bytes, and gives a cursor over just those. */
struct pfl_cursor pfl_cursor_split(struct pfl_cursor *cursor, uint64_t size);

/* Brings the next `size` bytes into memory, in one read. */
bool pfl_cursor_load(struct pfl_cursor *cursor, uint64_t size);

/* `size` is 1, 2, 4 or 8. */
PFL_INLINE uint64_t pfl_cursor_number(struct pfl_cursor *cursor, size_t size)
{
    if (PFL_UNLIKELY(cursor->at + size > cursor->loaded) && !pfl_cursor_load(cursor, size))
        return 0;
    cursor->at += size;
    return pfl_load(cursor->section->bytes + cursor->at - size, size, cursor->swap);
}

uint64_t pfl_cursor_long_leb(struct pfl_cursor *cursor, uint64_t first_byte, bool is_signed);

PFL_INLINE uint64_t pfl_cursor_uleb(struct pfl_cursor *cursor)
{
    uint64_t byte = pfl_cursor_number(cursor, 1);
    return PFL_LIKELY(byte < 0x80) ? byte : pfl_cursor_long_leb(cursor, byte, false);
}

/* In two's complement. */
PFL_INLINE uint64_t pfl_cursor_sleb(struct pfl_cursor *cursor)
{
    return pfl_cursor_long_leb(cursor, pfl_cursor_number(cursor, 1), true);
}

/* NULL after a failure, and a string of over 1 MiB is one. */
const char *pfl_cursor_string(struct pfl_cursor *cursor);

#endif
