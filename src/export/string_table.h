/* For formats that refer to a string by its index. Each is made harmless as it is added, and the
 * first is the empty one. */
#ifndef PFL_EXPORT_STRING_TABLE_H
#define PFL_EXPORT_STRING_TABLE_H

#include "base/pool.h"
#include "base/text.h"

struct pfl_string_table {
    struct pfl_pool pool;
    struct pfl_buffer draft; /* for the caller to put a string together in */
    struct pfl_buffer harmless;
    bool out_of_memory;
};

/* NULL is the empty string. */
uint32_t pfl_string_table_add(struct pfl_string_table *table, const char *text);
/* Adds the draft, and empties it. */
uint32_t pfl_string_table_add_draft(struct pfl_string_table *table);
void pfl_string_table_free(struct pfl_string_table *table);

#endif
