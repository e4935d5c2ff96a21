/* The script, as its own parts see it. Text that repeats, such as a frame's or a thread's, is made
 * once and then copied. Lack of memory sticks in `out`, like a failure to write. */
#ifndef PFL_EXPORT_SCRIPT_H
#define PFL_EXPORT_SCRIPT_H

#include "base/buffer.h"
#include "export/script_fields.h"
#include "stack/resolver.h"

#include <perflens/script.h>

#include <errno.h>

enum {
    TEXT_HINTS = 16384,
};

/* Text that was made before, and all that it depends on. */
struct known_text {
    struct text_key {
        uint64_t place; /* a frame's offset, or the address of a name */
        uint64_t owner; /* a module's index, a thread's pid and tid, or the address of a version */
        uint64_t style; /* fields, and enum script_style */
    } key;
    const char *bytes;
    uint32_t size;
    enum pfl_naming naming;
};

/* These share a word with enum script_field. */
enum script_style {
    STYLE_IN_STACK = 1 << 24, /* a frame on a line of its own, or the thread above such lines */
    STYLE_RETURN_ADDRESS = 1 << 25,
    STYLE_UNWOUND = 1 << 26,
    STYLE_INLINES = 1 << 27,
    STYLE_DATA = 1 << 28, /* an address that need not be of code */
    STYLE_THREAD = 1 << 29,
    STYLE_FUNCTION = 1 << 30,
};

struct script_event {
    const char *label; /* the padded name; NULL until the first sample */
    size_t label_size;
    unsigned style;
    struct pfl_trace_printer *printer;
};

struct pfl_script {
    struct pfl_buffer out;
    struct pfl_resolver *resolver;
    struct pfl_script_options options;

    struct field_choice choices[CLASS_COUNT];
    bool is_fitted[CLASS_COUNT];
    size_t events_fitted, name_width;
    PFL_VECTOR(struct script_event) events; /* by index */
    struct pfl_arena labels;

    struct pfl_table texts;
    struct pfl_arena text_bytes;
    uint32_t text_hints[TEXT_HINTS];
    struct pfl_buffer scratch;
    size_t data_source_width;

    struct pfl_quality quality;
    struct pfl_table modules; /* of struct shown_module */
};

struct shown_module {
    uint32_t key; /* its index */
    const struct pfl_module *module;
    const struct pfl_binary *binary;
};

static inline void pfl_script_run_out_of_memory(struct pfl_script *script)
{
    if (!script->out.os_errno)
        script->out.os_errno = ENOMEM;
}

/* script_text.c */

/* Lent until the next text is kept. NULL if there is none. */
PFL_INLINE const struct known_text *pfl_script_recall(struct pfl_script *script,
                                                      const struct text_key *key)
{
    uint32_t *hint = &script->text_hints[(key->place ^ key->owner) % TEXT_HINTS];
    return PFL_TABLE_RECALL(&script->texts, struct known_text, key, hint);
}

/* Keeps what `scratch` holds from `start` on. If memory runs out, the text is empty. */
const struct known_text *pfl_script_keep_part(struct pfl_script *script, const struct text_key *key,
                                              size_t start, enum pfl_naming naming);

/* Keeps all of `scratch`, and empties it. */
static inline const struct known_text *
pfl_script_keep(struct pfl_script *script, const struct text_key *key, enum pfl_naming naming)
{
    const struct known_text *text = pfl_script_keep_part(script, key, 0, naming);
    script->scratch.size = 0;
    return text;
}

/* Each adds at least `width` characters, at most 20, filled from the left. */
void pfl_script_decimal(struct pfl_buffer *out, uint64_t value, size_t width, char fill);
void pfl_script_hex(struct pfl_buffer *out, uint64_t value, size_t width);
/* A name from the recording, with spaces before it to make `width` bytes. */
void pfl_script_name(struct pfl_buffer *out, const char *name, size_t width);
/* Seconds with 6 or 9 decimals, and at least `width` characters before the point. */
void pfl_script_time(struct pfl_buffer *out, uint64_t time, size_t width, bool in_nanoseconds);

/* What every line begins with: the thread, the CPU and the time. */
void pfl_script_add_start(struct pfl_script *script, unsigned style, const char *comm,
                          const struct pfl_sample *sample);

/* script_frames.c. These are about the resolver's sample at hand. */

void pfl_script_add_stack(struct pfl_script *script, unsigned style);
void pfl_script_add_ip(struct pfl_script *script, unsigned style);
void pfl_script_add_data_address(struct pfl_script *script, unsigned style,
                                 const struct pfl_attr *attr);
void pfl_script_add_branches(struct pfl_script *script, unsigned style);
/* A pfl_trace_namer, with the script as its context. */
const char *pfl_script_name_kernel_function(void *script, uint64_t address, uint64_t *offset);

/* script_memory.c. The fields of memory accesses come before and after the frames. */

void pfl_script_add_access(struct pfl_script *script, unsigned style,
                           const struct pfl_sample *sample);
void pfl_script_add_pages(struct pfl_buffer *out, unsigned style, const struct pfl_sample *sample);

/* script_records.c */

/* The bit of enum pfl_script_records that shows this type, or 0. */
unsigned pfl_script_flag_of(uint32_t type);
void pfl_script_add_record(struct pfl_script *script, unsigned style,
                           const struct pfl_record *record);

#endif
