#include "export/string_table.h"

uint32_t pfl_string_table_add(struct pfl_string_table *table, const char *text)
{
    if (!pfl_pool_count(&table->pool))
        table->out_of_memory |= !pfl_pool_string(&table->pool, "");
    if (!text || !*text)
        return 0;
    table->harmless.size = 0;
    pfl_buffer_name(&table->harmless, text);
    int32_t index = table->harmless.os_errno ? -1
                                             : pfl_pool_intern(&table->pool, table->harmless.bytes,
                                                               table->harmless.size);
    table->out_of_memory |= index < 0;
    return index < 0 ? 0 : (uint32_t)index;
}

uint32_t pfl_string_table_add_draft(struct pfl_string_table *table)
{
    const char *text = pfl_buffer_text(&table->draft);
    table->out_of_memory |= !text;
    table->draft.size = 0;
    return pfl_string_table_add(table, text);
}

void pfl_string_table_free(struct pfl_string_table *table)
{
    pfl_pool_free(&table->pool);
    pfl_buffer_close(&table->draft, NULL);
    pfl_buffer_close(&table->harmless, NULL);
}
