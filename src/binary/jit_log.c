/* The formats are those of jit-interface.txt and jitdump-specification.txt in perf's documentation.
 */
#include "binary/jit_log.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/table.h"

#include <ctype.h>
#include <elf.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 4096, /* a longer one is cut */

    DUMP_MAGIC = 0x4A695444,
    DUMP_HEADER_SIZE = 40,
    TIMED_BY_TSC = 1,
    RECORD_HEADER_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    CODE_LINES = 2,
    LOAD_SIZE = 56, /* the name follows */
    MOVE_SIZE = 64,
    LONGEST_PADDING = 7,
    LINES_SIZE = 32, /* the entries follow */
    ENTRY_SIZE = 16, /* a file's name follows */
};

struct function {
    uint64_t key; /* a jitdump's own number for it */
    const char *name;
    const struct pfl_jit_lines *lines;
};

static const struct function no_function;

static bool add_code(struct pfl_jit_log *log, uint64_t time, uint64_t start, uint64_t size,
                     const struct function *function)
{
    bool is_possible = size && size <= UINT32_MAX && start <= UINT64_MAX - size;
    return !is_possible ||
           PFL_VECTOR_PUSH(&log->codes, (struct pfl_jit_code){time, start, (uint32_t)size,
                                                              function->name, function->lines});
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
    return name && (!length || add_code(log, 0, start, size, &(struct function){.name = name}));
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

struct dump {
    struct pfl_jit_log *log;
    struct pfl_table functions;
    bool swap;
    uint8_t record[LOAD_SIZE + LONGEST_NAME];

    /* Lines come just before the code that they are of. */
    PFL_VECTOR(struct pfl_jit_line) lines;
    uint64_t lines_start;
    uint64_t line_shift; /* what the JIT has added to their addresses */
};

static uint64_t field_at(const struct dump *dump, size_t offset, size_t size)
{
    return pfl_load(dump->record + offset, size, dump->swap);
}

static bool keep_lines(struct dump *dump, struct function *function, uint64_t start)
{
    struct pfl_arena *arena = &dump->log->arena;
    struct pfl_jit_lines lines = {.count = start == dump->lines_start ? dump->lines.count : 0};
    dump->lines.count = 0;
    function->lines = NULL;
    if (!lines.count)
        return true;
    lines.items = pfl_arena_copy(arena, dump->lines.items, lines.count * sizeof *lines.items);
    function->lines = pfl_arena_copy(arena, &lines, sizeof lines);
    return lines.items && function->lines;
}

static bool add_load(struct dump *dump, size_t size)
{
    const char *name = (const char *)dump->record + LOAD_SIZE;
    uint64_t start = field_at(dump, 32, 8), index = field_at(dump, 48, 8);
    struct function *function = PFL_TABLE_GET(&dump->functions, struct function, &index);
    if (function)
        function->name = pfl_arena_copy(&dump->log->arena, name, strnlen(name, size - LOAD_SIZE));
    return function && function->name && keep_lines(dump, function, start) &&
           add_code(dump->log, field_at(dump, 8, 8), start, field_at(dump, 40, 8),
                    *function->name ? function : &no_function);
}

static bool add_move(struct dump *dump)
{
    uint64_t time = field_at(dump, 8, 8), size = field_at(dump, 48, 8),
             index = field_at(dump, 56, 8);
    const struct function *function = PFL_TABLE_FIND(&dump->functions, struct function, &index);
    return add_code(dump->log, time, field_at(dump, 32, 8), size, &no_function) &&
           add_code(dump->log, time, field_at(dump, 40, 8), size,
                    function ? function : &no_function);
}

/* These take from the `*left` bytes of a record, and are false if it or the file ends first. */

static bool take_bytes(FILE *file, uint8_t *bytes, size_t size, uint64_t *left)
{
    if (size > *left || fread(bytes, 1, size, file) != size)
        return false;
    *left -= size;
    return true;
}

static bool take_text(FILE *file, char text[LONGEST_NAME], uint64_t *left)
{
    for (size_t size = 0; take_bytes(file, (uint8_t *)&text[size], 1, left);
         size += size < LONGEST_NAME - 1) {
        if (!text[size])
            return true;
    }
    return false;
}

/* A table that is cut, out of order or longer than its entries is dropped whole: Node 20 writes
 * freed memory for the names of files. False if memory runs out. */
static bool read_lines(struct dump *dump, FILE *file, uint64_t *left)
{
    static const char same_file[] = "\xff";
    dump->lines.count = 0;
    if (!take_bytes(file, dump->record + RECORD_HEADER_SIZE, LINES_SIZE - RECORD_HEADER_SIZE, left))
        return true;
    dump->lines_start = field_at(dump, 16, 8);
    struct pfl_jit_line line = {0};
    for (uint64_t count = field_at(dump, 24, 8); count; count--) {
        char path[LONGEST_NAME];
        bool is_whole =
            take_bytes(file, dump->record, ENTRY_SIZE, left) && take_text(file, path, left);
        uint64_t address = field_at(dump, 0, 8),
                 offset = address - dump->line_shift - dump->lines_start;
        if (!is_whole || !address || offset < line.offset || offset > UINT32_MAX) {
            dump->lines.count = 0;
            break;
        }
        line.offset = (uint32_t)offset;
        line.number = (uint32_t)field_at(dump, 8, 4);
        if (strcmp(path, same_file) != 0 && !(line.file = pfl_pool_string(&dump->log->files, path)))
            return false;
        if (!PFL_VECTOR_PUSH(&dump->lines, line))
            return false;
    }
    if (*left > LONGEST_PADDING)
        dump->lines.count = 0;
    return true;
}

static bool read_records(struct dump *dump, FILE *file)
{
    while (fread(dump->record, RECORD_HEADER_SIZE, 1, file) == 1) {
        uint64_t type = field_at(dump, 0, 4), size = field_at(dump, 4, 4);
        uint64_t left = size - RECORD_HEADER_SIZE;
        size_t held =
            type == CODE_LINES ? RECORD_HEADER_SIZE : (size_t)PFL_MIN(size, sizeof dump->record);
        if (size < RECORD_HEADER_SIZE ||
            !take_bytes(file, dump->record + RECORD_HEADER_SIZE, held - RECORD_HEADER_SIZE, &left))
            break;
        if ((type == CODE_LOAD && held > LOAD_SIZE && !add_load(dump, held)) ||
            (type == CODE_MOVE && held >= MOVE_SIZE && !add_move(dump)) ||
            (type == CODE_LINES && !read_lines(dump, file, &left)))
            return false;
        if (left && fseeko(file, (off_t)left, SEEK_CUR) != 0)
            break;
    }
    return true;
}

/* V8, known by its padding, allows for the ELF header that `perf inject` puts before the code. */
static uint64_t line_shift_of(const struct dump *header)
{
    uint64_t machine = field_at(header, 12, 4);
    if (field_at(header, 16, 4) != 0xDEADBEEF)
        return 0;
    return machine == EM_386 || machine == EM_ARM ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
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
    dump.line_shift = line_shift_of(&dump);
    bool succeeded = read_records(&dump, file);
    pfl_table_free(&dump.functions);
    free(dump.lines.items);
    return succeeded ? 0 : pfl_fail_memory(err);
}

const struct pfl_jit_line *pfl_jit_line_at(const struct pfl_jit_lines *lines, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = lines->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lines->items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &lines->items[low - 1] : NULL;
}

void pfl_jit_log_free(struct pfl_jit_log *log)
{
    free(log->codes.items);
    pfl_pool_free(&log->files);
    pfl_arena_free(&log->arena);
    *log = (struct pfl_jit_log){0};
}
