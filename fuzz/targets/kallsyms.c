/* A recording, and a copy of its kernel's /proc/kallsyms. */
#include "binary/kallsyms.h"

#include "jobs.h"

/* A symbol that covers anything must be found at its start. */
static void check_table(const struct pfl_symbols *symbols)
{
    for (size_t i = 0; i < symbols->entries.count; i++) {
        const struct pfl_symbol_entry *entry = &symbols->entries.items[i];
        const struct pfl_symbol_entry *found = pfl_symbols_find(symbols, entry->start);
        REQUIRE(!entry->size || (found && found->start == entry->start));
        touch_text(found ? found->name : NULL);
    }
}

void fuzz(struct pfl_bytes input)
{
    struct pfl_bytes recording = take_part(&input);
    struct pfl_symbolizer_options names = confined_names();
    names.kallsyms = put_file("kallsyms", input);
    write_names(recording, &names);

    char *text = take_text(&input);
    struct pfl_kallsyms kallsyms = {0};
    REQUIRE(pfl_kallsyms_parse(&kallsyms, text, strlen(text)));
    check_table(&kallsyms.kernel);
    for (size_t i = 0; i < kallsyms.modules.count; i++)
        check_table(&kallsyms.modules.items[i]);
    pfl_kallsyms_free(&kallsyms);
}
