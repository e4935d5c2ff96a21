/* A tree of fields as one line of JSON, or of text: `name=value list=[1 2] object={a=1}`.
 * Set `out` and `notation`, and zero the rest. */
#ifndef PFL_EXPORT_FIELDS_H
#define PFL_EXPORT_FIELDS_H

#include "base/buffer.h"

#include <perflens/export.h>

struct pfl_fields {
    struct pfl_buffer *out;
    enum pfl_notation notation;
    size_t longest_bytes; /* if not 0, longer PFL_FIELD_BYTES are given by their size */
    bool needs_separator;
    uint64_t in_list; /* a bit for each open level, the innermost lowest */
};

/* A pfl_visitor, whose context is a struct pfl_fields. */
void pfl_fields_add(void *context, const struct pfl_field *field);

static inline void pfl_fields_number(struct pfl_fields *fields, const char *name,
                                     enum pfl_field_kind kind, uint64_t number)
{
    pfl_fields_add(fields, &(struct pfl_field){kind, name, .number = number});
}

static inline void pfl_fields_count(struct pfl_fields *fields, const char *name, uint64_t count)
{
    pfl_fields_number(fields, name, PFL_FIELD_UNSIGNED, count);
}

static inline void pfl_fields_flag(struct pfl_fields *fields, const char *name, bool flag)
{
    pfl_fields_number(fields, name, PFL_FIELD_FLAG, flag);
}

static inline void pfl_fields_real(struct pfl_fields *fields, const char *name, double real)
{
    pfl_fields_add(fields, &(struct pfl_field){PFL_FIELD_REAL, name, .real = real});
}

/* Adds nothing for NULL. */
static inline void pfl_fields_text(struct pfl_fields *fields, const char *name, const char *text)
{
    if (text)
        pfl_fields_add(fields, &(struct pfl_field){PFL_FIELD_TEXT, name,
                                                   .bytes = {(const uint8_t *)text, strlen(text)}});
}

static inline void pfl_fields_object(struct pfl_fields *fields, const char *name)
{
    pfl_fields_number(fields, name, PFL_FIELD_OBJECT, 0);
}

static inline void pfl_fields_list(struct pfl_fields *fields, const char *name)
{
    pfl_fields_number(fields, name, PFL_FIELD_LIST, 0);
}

static inline void pfl_fields_end(struct pfl_fields *fields)
{
    pfl_fields_number(fields, NULL, PFL_FIELD_END, 0);
}

static inline void pfl_fields_end_line(struct pfl_fields *fields)
{
    pfl_buffer_char(fields->out, '\n');
    fields->needs_separator = false;
}

#endif
