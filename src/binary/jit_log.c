/* The formats are those of jit-interface.txt and jitdump-specification.txt in perf's documentation.
 */
#include "binary/jit_log.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/table.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 4096, /* a longer one is cut */

    DUMP_MAGIC = 0x4A695444,
    DUMP_HEADER_SIZE = 40,
    TIMED_BY_TSC = 1,
    RECORD_HEADER_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    LOAD_SIZE = 56, /* the name follows */
    MOVE_SIZE = 64,
};

static bool add_code(struct pfl_jit_log *log, uint64_t time, uint64_t start, uint64_t size,
                     const char *name)
{
    bool is_possible = size && size <= UINT32_MAX && start <= UINT64_MAX - size;
    return !is_possible ||
           PFL_VECTOR_PUSH(&log->codes, (struct pfl_jit_code){time, start, (uint32_t)size, name});
}

static bool take_hex(char **text, uint64_t *value)
{
    *text += strspn(*text, " \t");
    if (!isxdigit((unsigned char)**text))
        return false;
    *value = strtoull(*text, text, 16);
    return **text == ' ' || **text == '\t';
}

static bool add_line(struct pfl_jit_log *log, char *line)
{
    uint64_t start, size;
    if (!take_hex(&line, &start) || !take_hex(&line, &size))
        return true;
    line += strspn(line, " \t");
    size_t length = strlen(line);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    const char *name = pfl_arena_copy(&log->arena, line, length);
    return name && (!length || add_code(log, 0, start, size, name));
}

int pfl_jit_log_read_map(struct pfl_jit_log *log, FILE *file, struct pfl_error *err)
{
    char line[LONGEST_NAME];
    for (int byte = '\n'; byte > 0;) {
        /* At a NUL the file's text has ended, and a hole of any size may follow. */
        size_t size = 0;
        while ((byte = getc_unlocked(file)) > 0 && byte != '\n' && byte != '\r') {
            line[size] = (char)byte;
            size += size < sizeof line - 1;
        }
        line[size] = '\0';
        if (!add_line(log, line + pfl_bom_size(line, size)))
            return pfl_fail_memory(err);
    }
    return 0;
}

struct indexed_name {
    uint64_t key; /* the JIT's own number for a piece of code */
    const char *name;
};

struct dump {
    struct pfl_jit_log *log;
    struct pfl_table names;
    bool swap;
    uint8_t record[LOAD_SIZE + LONGEST_NAME];
};

static uint64_t field_at(const struct dump *dump, size_t offset, size_t size)
{
    return pfl_load(dump->record + offset, size, dump->swap);
}

static bool add_load(struct dump *dump, size_t size)
{
    const char *name = (const char *)dump->record + LOAD_SIZE;
    uint64_t index = field_at(dump, 48, 8);
    struct indexed_name *entry = PFL_TABLE_GET(&dump->names, struct indexed_name, &index);
    if (entry)
        entry->name = pfl_arena_copy(&dump->log->arena, name, strnlen(name, size - LOAD_SIZE));
    return entry && entry->name &&
           add_code(dump->log, field_at(dump, 8, 8), field_at(dump, 32, 8), field_at(dump, 40, 8),
                    *entry->name ? entry->name : NULL);
}

static bool add_move(struct dump *dump)
{
    uint64_t time = field_at(dump, 8, 8), size = field_at(dump, 48, 8),
             index = field_at(dump, 56, 8);
    const struct indexed_name *entry = PFL_TABLE_FIND(&dump->names, struct indexed_name, &index);
    return add_code(dump->log, time, field_at(dump, 32, 8), size, NULL) &&
           add_code(dump->log, time, field_at(dump, 40, 8), size, entry ? entry->name : NULL);
}

static bool read_records(struct dump *dump, FILE *file)
{
    while (fread(dump->record, RECORD_HEADER_SIZE, 1, file) == 1) {
        uint64_t type = field_at(dump, 0, 4), size = field_at(dump, 4, 4);
        size_t held = (size_t)PFL_MIN(size, sizeof dump->record);
        if (size < RECORD_HEADER_SIZE ||
            fread(dump->record + RECORD_HEADER_SIZE, 1, held - RECORD_HEADER_SIZE, file) !=
                held - RECORD_HEADER_SIZE)
            break;
        if ((type == CODE_LOAD && held > LOAD_SIZE && !add_load(dump, held)) ||
            (type == CODE_MOVE && held >= MOVE_SIZE && !add_move(dump)))
            return false;
        if (size > held && fseeko(file, (off_t)(size - held), SEEK_CUR) != 0)
            break;
    }
    return true;
}

int pfl_jit_log_read_dump(struct pfl_jit_log *log, FILE *file, struct pfl_error *err)
{
    struct dump dump = {.log = log};
    bool has_header = fread(dump.record, DUMP_HEADER_SIZE, 1, file) == 1;
    dump.swap = field_at(&dump, 0, 4) != DUMP_MAGIC;
    if (!has_header || field_at(&dump, 0, 4) != DUMP_MAGIC ||
        field_at(&dump, 8, 4) < DUMP_HEADER_SIZE ||
        fseeko(file, (off_t)field_at(&dump, 8, 4), SEEK_SET) != 0)
        return pfl_fail(err, PFL_WRONG_FORMAT, "is not a jitdump");
    log->opening_time = field_at(&dump, 24, 8);
    log->is_timed_by_tsc = field_at(&dump, 32, 8) & TIMED_BY_TSC;
    bool succeeded = read_records(&dump, file);
    pfl_table_free(&dump.names);
    return succeeded ? 0 : pfl_fail_memory(err);
}

void pfl_jit_log_free(struct pfl_jit_log *log)
{
    free(log->codes.items);
    pfl_arena_free(&log->arena);
    *log = (struct pfl_jit_log){0};
}
