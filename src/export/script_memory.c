/* The fields of a sampled memory access, which `perf mem record` asks for. */
#include "export/script.h"

enum {
    NUMBER_WIDTH = 16,
    /* Of the masks of levels and TLBs, whose other bits say where. */
    NOT_AVAILABLE = 1,
    HIT = 2,
    MISS = 4,
    LEVEL_NUMBER_NOT_AVAILABLE = 15,
};

/* The words for the bits that are set. `words` ends with NULL. Returns whether there were any. */
static bool add_words(struct pfl_buffer *text, unsigned bits, const char *const words[],
                      const char *separator)
{
    bool has_any = false;
    for (; *words; words++, bits >>= 1) {
        if (bits & 1 && **words) {
            pfl_buffer_string(text, has_any ? separator : "");
            pfl_buffer_string(text, *words);
            has_any = true;
        }
    }
    return has_any;
}

static void add_outcome(struct pfl_buffer *text, unsigned bits, bool has_place)
{
    pfl_buffer_string(text, has_place ? "" : "N/A");
    pfl_buffer_string(text, bits & HIT ? " hit" : "");
    pfl_buffer_string(text, bits & MISS ? " miss" : "");
}

static void add_level(struct pfl_buffer *text, const struct pfl_data_source *source)
{
    static const char *const levels[] = {"N/A",
                                         "",
                                         "",
                                         "L1",
                                         "LFB/MAB",
                                         "L2",
                                         "L3",
                                         "Local RAM",
                                         "Remote RAM (1 hop)",
                                         "Remote RAM (2 hops)",
                                         "Remote Cache (1 hop)",
                                         "Remote Cache (2 hops)",
                                         "I/O",
                                         "Uncached",
                                         NULL};
    static const char *const numbered[LEVEL_NUMBER_NOT_AVAILABLE + 1] = {
        [9] = "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A"};
    static const char *const hops[8] = {"", "core, same node ", "node, same socket ",
                                        "socket, same board ", "board "};
    pfl_buffer_string(text, source->remote ? "Remote " : "");
    pfl_buffer_string(text, hops[source->hops] ? hops[source->hops] : "");
    bool has_place = !source->hops && add_words(text, source->lvl, levels, " or ");
    if (source->lvl_num) {
        pfl_buffer_string(text, has_place ? " or " : "");
        if (numbered[source->lvl_num]) {
            pfl_buffer_string(text, numbered[source->lvl_num]);
        } else {
            pfl_buffer_char(text, 'L');
            pfl_buffer_decimal(text, source->lvl_num);
        }
    }
    add_outcome(text, source->lvl, has_place || source->lvl_num || source->remote);
}

static const char *operation_name(unsigned operation)
{
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
    return operation ? names[__builtin_ctz(operation)] : "No";
}

static void describe_source(struct pfl_buffer *text, const struct pfl_data_source *source)
{
    static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    static const char *const tlbs[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL};
    static const char *const blocks[] = {"", " Data", " Addr", NULL};
    pfl_buffer_string(text, " |OP ");
    pfl_buffer_string(text, operation_name(source->op));
    pfl_buffer_string(text, "|LVL ");
    add_level(text, source);
    pfl_buffer_string(text, "|SNP ");
    if (!add_words(text, source->snoop | (unsigned)source->snoopx << 5, snoops, " or "))
        pfl_buffer_string(text, "N/A");
    pfl_buffer_string(text, "|TLB ");
    add_outcome(text, source->dtlb, add_words(text, source->dtlb, tlbs, " or "));
    pfl_buffer_string(text, "|LCK ");
    pfl_buffer_string(text, source->lock & NOT_AVAILABLE ? "N/A" : source->lock ? "Yes" : "No");
    pfl_buffer_string(text, "|BLK ");
    if (source->blk & NOT_AVAILABLE || !add_words(text, source->blk, blocks, ""))
        pfl_buffer_string(text, " N/A");
}

static uint64_t bits_of(const struct pfl_data_source *source)
{
    return source->op | (uint64_t)source->lvl << 5 | (uint64_t)source->snoop << 19 |
           (uint64_t)source->lock << 24 | (uint64_t)source->dtlb << 26 |
           (uint64_t)source->lvl_num << 33 | (uint64_t)source->remote << 37 |
           (uint64_t)source->snoopx << 38 | (uint64_t)source->blk << 40 |
           (uint64_t)source->hops << 43 | (uint64_t)source->region << 46 | source->unknown_bits;
}

/* The column is as wide as its longest text so far. */
static void add_source(struct pfl_script *script, const struct pfl_data_source *source)
{
    struct text_key key = {.place = bits_of(source), .style = FIELD_DATA_SRC};
    const struct known_text *text = pfl_script_recall(script, &key);
    if (!text) {
        pfl_script_hex(&script->scratch, key.place, NUMBER_WIDTH);
        describe_source(&script->scratch, source);
        text = pfl_script_keep(script, &key, PFL_NAMED);
    }
    script->data_source_width = PFL_MAX(script->data_source_width, text->size);
    pfl_buffer_add(&script->out, text->bytes, text->size);
    pfl_buffer_repeat(&script->out, ' ', script->data_source_width - text->size);
}

void pfl_script_add_access(struct pfl_script *script, unsigned style,
                           const struct pfl_sample *sample)
{
    if (style & FIELD_DATA_SRC)
        add_source(script, &sample->data_src);
    if (style & FIELD_WEIGHT)
        pfl_script_decimal(&script->out, sample->weight, NUMBER_WIDTH, ' ');
    if (style & FIELD_INS_LAT)
        pfl_script_decimal(&script->out, sample->weight2, NUMBER_WIDTH, ' ');
}

static void add_page_size(struct pfl_buffer *out, uint64_t size)
{
    if (!size) {
        pfl_buffer_string(out, " N/A");
        return;
    }
    const char *unit = "BKMG";
    for (; size >= 1024 && unit[1]; size /= 1024)
        unit++;
    pfl_buffer_char(out, ' ');
    pfl_buffer_decimal(out, size);
    pfl_buffer_char(out, *unit);
}

void pfl_script_add_pages(struct pfl_buffer *out, unsigned style, const struct pfl_sample *sample)
{
    if (style & FIELD_PHYS_ADDR)
        pfl_script_hex(out, sample->phys_addr, NUMBER_WIDTH);
    if (style & FIELD_DATA_PAGE_SIZE)
        add_page_size(out, sample->data_page_size);
    if (style & FIELD_CODE_PAGE_SIZE)
        add_page_size(out, sample->code_page_size);
}
