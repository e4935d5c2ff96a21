/* The columns of a line, without printf, and the store of text that was made before. */
#include "base/clock.h"
#include "base/text.h"
#include "export/script.h"

#include <inttypes.h>

enum {
    /* Past this, the store is emptied: what is still in use soon comes back. */
    MOST_KEPT_BYTES = 24 << 20,
    MOST_KEPT_TEXTS = 1 << 18,
    LONGEST_NUMBER = 20,
    COMM_WIDTH = 16,
};

const struct known_text *pfl_script_keep_part(struct pfl_script *script, const struct text_key *key,
                                              size_t start, enum pfl_naming naming)
{
    static const struct known_text empty = {.bytes = ""};
    if (script->text_bytes.total_size > MOST_KEPT_BYTES || script->texts.count == MOST_KEPT_TEXTS) {
        pfl_table_free(&script->texts);
        pfl_arena_free(&script->text_bytes);
    }
    size_t size = script->scratch.size - start;
    const char *made = pfl_buffer_text(&script->scratch);
    const char *bytes = made ? pfl_arena_copy(&script->text_bytes, made + start, size) : NULL;
    struct known_text *text = bytes ? PFL_TABLE_GET(&script->texts, struct known_text, key) : NULL;
    if (!text) {
        pfl_script_run_out_of_memory(script);
        return &empty;
    }
    *text = (struct known_text){*key, bytes, (uint32_t)size, naming};
    return text;
}

/* Room for a number of `length` digits in a column; returns its end, or NULL. */
PFL_INLINE char *add_column(struct pfl_buffer *out, size_t length, size_t width, char fill)
{
    if (!pfl_buffer_reserve(out, LONGEST_NUMBER))
        return NULL;
    memset(out->bytes + out->size, fill, LONGEST_NUMBER);
    out->size += PFL_MAX(length, width);
    return out->bytes + out->size;
}

void pfl_script_decimal(struct pfl_buffer *out, uint64_t value, size_t width, char fill)
{
    size_t length = 1;
    for (uint64_t limit = 10; length < LONGEST_NUMBER && value >= limit; limit *= 10)
        length++;
    for (char *end = add_column(out, length, width, fill); end && length--; value /= 10)
        *--end = (char)('0' + value % 10);
}

void pfl_script_hex(struct pfl_buffer *out, uint64_t value, size_t width)
{
    size_t length = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    for (char *end = add_column(out, length, width, ' '); end && length--; value >>= 4)
        *--end = "0123456789abcdef"[value & 15];
}

void pfl_script_name(struct pfl_buffer *out, const char *name, size_t width)
{
    size_t length = strlen(name);
    pfl_buffer_repeat(out, ' ', width - PFL_MIN(length, width));
    pfl_buffer_printable(out, name, length);
}

void pfl_script_time(struct pfl_buffer *out, uint64_t time, size_t width, bool in_nanoseconds)
{
    pfl_script_decimal(out, time / PFL_NS_PER_SECOND, width, ' ');
    pfl_buffer_char(out, '.');
    if (in_nanoseconds)
        pfl_script_decimal(out, time % PFL_NS_PER_SECOND, 9, '0');
    else
        pfl_script_decimal(out, time % PFL_NS_PER_SECOND / 1000, 6, '0');
}

static PFL_NOINLINE const struct known_text *
describe_thread(struct pfl_script *script, const struct text_key *key, const char *comm)
{
    struct pfl_buffer *text = &script->scratch;
    int32_t pid = (int32_t)(key->owner >> 32), tid = (int32_t)key->owner;
    if (key->style & FIELD_COMM) {
        pfl_script_name(text, comm, key->style & STYLE_IN_STACK ? 0 : COMM_WIDTH);
        pfl_buffer_char(text, ' ');
    }
    if (key->style & FIELD_PID && key->style & FIELD_TID)
        pfl_buffer_format(text, "%5" PRId32 "/%-5" PRId32 " ", pid, tid);
    else if (key->style & (FIELD_PID | FIELD_TID))
        pfl_buffer_format(text, "%5" PRId32 " ", key->style & FIELD_PID ? pid : tid);
    return pfl_script_keep(script, key, PFL_NAMED);
}

void pfl_script_add_start(struct pfl_script *script, unsigned style, const char *comm,
                          const struct pfl_sample *sample)
{
    struct pfl_buffer *out = &script->out;
    struct text_key key = {(uintptr_t)comm, (uint64_t)sample->pid << 32 | sample->tid,
                           style | STYLE_THREAD};
    const struct known_text *thread = pfl_script_recall(script, &key);
    if (PFL_UNLIKELY(!thread))
        thread = describe_thread(script, &key, comm);
    pfl_buffer_add(out, thread->bytes, thread->size);

    if (style & FIELD_CPU && (!(sample->fields & PFL_SAMPLE_CPU) || sample->cpu == PFL_NO_ID)) {
        pfl_buffer_string(out, "[-01] ");
    } else if (style & FIELD_CPU) {
        pfl_buffer_char(out, '[');
        pfl_script_decimal(out, sample->cpu, 3, '0');
        pfl_buffer_string(out, "] ");
    }
    if (style & FIELD_TIME) {
        pfl_script_time(out, sample->time, 5, script->options.in_nanoseconds);
        pfl_buffer_string(out, ": ");
    }
}
