/* An ELF file; then its split or supplementary DWARF, which is given each name that seeds use. */
#include "binary/search.h"
#include "confinement.h"
#include "harness.h"

enum {
    MOST_SYMBOLS = 12,
    PLACES_IN_SYMBOL = 5,
};

static void look_up(struct pfl_symbolizer *symbolizer, const struct pfl_binary *binary,
                    uint64_t offset)
{
    struct pfl_symbol symbol;
    if (pfl_binary_find(binary, offset, &symbol)) {
        touch_text(pfl_symbolizer_demangle(symbolizer, symbol.name, PFL_NAME_FULL));
        touch_text(symbol.version);
    }
    const struct pfl_source_frame *frames;
    int count =
        pfl_symbolizer_frames(symbolizer, binary, offset,
                              offset % 4 ? PFL_DETAIL_LINES : PFL_DETAIL_INLINES, &frames, NULL);
    REQUIRE(count >= 0);
    for (int i = 0; i < count; i++) {
        REQUIRE(frames[i].is_inlined == (i < count - 1));
        REQUIRE(frames[i].name || !frames[i].is_inlined);
        touch_text(frames[i].name);
        touch_text(frames[i].file);
    }
}

static uint64_t offset_of(const struct pfl_elf_file *file, uint64_t address)
{
    for (size_t i = 0; file && i < file->segments.count; i++) {
        const struct pfl_segment *segment = &file->segments.items[i];
        if (address - segment->address < segment->size)
            return segment->offset + (address - segment->address);
    }
    return address;
}

static void look_up_symbols(struct pfl_symbolizer *symbolizer, const struct pfl_binary *binary,
                            const struct pfl_symbols *symbols)
{
    for (size_t i = 0; symbols && i < PFL_MIN(symbols->entries.count, MOST_SYMBOLS); i++) {
        const struct pfl_symbol_entry *entry = &symbols->entries.items[i];
        for (uint64_t place = 0; place < PLACES_IN_SYMBOL; place++)
            look_up(
                symbolizer, binary,
                offset_of(binary->layout, entry->start + entry->size * place / PLACES_IN_SYMBOL));
    }
}

void fuzz(struct pfl_bytes input)
{
    put_file("program", take_part(&input));
    put_file("program.dwp", input);
    put_file("other", input);

    struct pfl_symbolizer_options names = confined_names();
    struct pfl_symbolizer *symbolizer = pfl_symbolizer_open(&names, NULL, NULL);
    REQUIRE(symbolizer);
    struct pfl_module module = {PFL_MODULE_FILE, "/program", .name = "program"};
    const struct pfl_binary *binary = pfl_symbolizer_load(symbolizer, &module, NULL, NULL);
    REQUIRE(binary);
    for (size_t i = 0; i < PFL_COUNT(binary->tables); i++)
        look_up_symbols(symbolizer, binary, binary->tables[i]);
    touch_text(pfl_binary_problem(binary));
    touch_text(pfl_binary_warning(binary));
    pfl_symbolizer_close(symbolizer);
}
