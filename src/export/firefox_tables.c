/* The tables that a Firefox profile's threads share. Each is an object of columns. Stacks keep
 * the profile's indexes, and a module's index is that of its library and its resource. */
#include "export/firefox.h"
#include "profile/labels.h"

#include <stdlib.h>

/* The members below that are columns are uint32_t, and may be PFL_NO_INDEX. */

struct stack {
    uint32_t prefix, frame;
};

struct frame {
    struct frame_key {
        uint32_t frame, inline_depth;
    } key;
    uint32_t category, function, symbol, line;
};

struct function {
    struct function_key {
        uint64_t function, offset; /* each address without a name is a function */
    } key;
    uint32_t name, module, source;
    uint32_t symbol; /* + 1, or 0 until a frame's machine code is in it */
};

struct symbol {
    uint32_t name, module, address;
};

struct source {
    const char *key;
    uint32_t name;
};

struct resource {
    uint32_t name, module;
};

struct tables {
    struct firefox *firefox;
    struct pfl_table frames, functions, sources;
    PFL_VECTOR(struct stack) stacks;
    PFL_VECTOR(struct symbol) symbols;
    PFL_VECTOR(struct resource) resources;
};

/* The functions that give an index give PFL_NO_INDEX when memory runs out. */

static uint32_t source_of(struct tables *tables, const char *file)
{
    struct source *source = file ? PFL_TABLE_GET(&tables->sources, struct source, &file) : NULL;
    tables->firefox->out_of_memory |= file && !source;
    if (!source)
        return PFL_NO_INDEX;
    if (!source->name)
        source->name = pfl_string_table_add(&tables->firefox->strings, file);
    return PFL_TABLE_INDEX(&tables->sources, struct source, source);
}

static struct function *function_of(struct tables *tables, const struct pfl_profile_frame *frame,
                                    uint32_t index)
{
    struct firefox *firefox = tables->firefox;
    bool has_name = pfl_function_at(firefox->profile, index)->name;
    struct function_key key = {index, has_name ? 0 : frame->offset};
    size_t known = tables->functions.count;
    struct function *function = PFL_TABLE_GET(&tables->functions, struct function, &key);
    if (tables->functions.count > known) {
        pfl_add_frame_label(&firefox->strings.draft, firefox->profile, frame, index);
        function->name = pfl_string_table_add_draft(&firefox->strings);
        function->module = frame->module;
        function->source = PFL_NO_INDEX;
    }
    return function;
}

/* It tells what a frame was inlined into. Frames have no addresses here, so a symbol has no code,
 * and its address only sets it apart from the others. */
static uint32_t symbol_of(struct tables *tables, const struct pfl_profile_frame *frame)
{
    struct function *function = function_of(tables, frame, frame->symbol);
    if (function && !function->symbol) {
        struct symbol symbol = {function->name, frame->module, (uint32_t)tables->symbols.count};
        if (PFL_VECTOR_PUSH(&tables->symbols, symbol))
            function->symbol = symbol.address + 1;
    }
    tables->firefox->out_of_memory |= !function || !function->symbol;
    return function ? function->symbol - 1 : PFL_NO_INDEX;
}

static enum firefox_category category_of(const struct pfl_profile *profile,
                                         const struct pfl_profile_frame *frame)
{
    if (frame->module == PFL_NO_INDEX)
        return CATEGORY_OTHER;
    enum pfl_module_kind kind = pfl_module_at(profile, frame->module)->kind;
    if (pfl_is_kernel_kind(kind))
        return CATEGORY_KERNEL;
    return pfl_is_file_kind(kind) ? CATEGORY_USER : CATEGORY_JIT;
}

static bool describe_frame(struct tables *tables, struct frame *entry)
{
    const struct pfl_profile *profile = tables->firefox->profile;
    const struct pfl_profile_frame *frame = pfl_frame_at(profile, entry->key.frame);
    bool has_symbol = frame->module != PFL_NO_INDEX &&
                      (frame->is_inlined || pfl_function_at(profile, frame->symbol)->name);
    entry->category = category_of(profile, frame);
    entry->symbol = has_symbol ? symbol_of(tables, frame) : PFL_NO_INDEX;

    struct function *function = function_of(tables, frame, frame->function);
    if (!function)
        return false;
    entry->function = PFL_TABLE_INDEX(&tables->functions, struct function, function);
    /* A function has one file, and a line of another would be taken for one of that. */
    uint32_t source = source_of(tables, frame->file);
    if (function->source == PFL_NO_INDEX)
        function->source = source;
    entry->line = frame->line && source == function->source ? frame->line : PFL_NO_INDEX;
    return true;
}

static bool push_stack(struct tables *tables, const struct pfl_profile_stack *stack)
{
    struct frame_key key = {stack->frame, 0};
    if (stack->caller < tables->stacks.count &&
        pfl_frame_at(tables->firefox->profile, stack->frame)->is_inlined) {
        uint32_t outer = tables->stacks.items[stack->caller].frame;
        key.inline_depth = PFL_TABLE_AT(&tables->frames, struct frame, outer)->key.inline_depth + 1;
    }
    size_t known = tables->frames.count;
    struct frame *frame = PFL_TABLE_GET(&tables->frames, struct frame, &key);
    if (!frame || (tables->frames.count > known && !describe_frame(tables, frame)))
        return false;
    struct stack entry = {stack->caller, PFL_TABLE_INDEX(&tables->frames, struct frame, frame)};
    return PFL_VECTOR_PUSH(&tables->stacks, entry);
}

static bool fill(struct tables *tables)
{
    const struct pfl_profile *profile = tables->firefox->profile;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        if (!push_stack(tables, pfl_stack_at(profile, i)))
            return false;
    }
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        struct resource resource = {
            pfl_string_table_add(&tables->firefox->strings, pfl_module_at(profile, i)->name), i};
        if (!PFL_VECTOR_PUSH(&tables->resources, resource))
            return false;
    }
    return true;
}

struct column {
    const char *name;
    const char *otherwise; /* the text for PFL_NO_INDEX, or for each entry if there is no member */
    size_t member_end;     /* the offset just past it, or 0 */
};

#define MEMBER(type, member) (offsetof(struct type, member) + sizeof(uint32_t))

static void add_table(struct pfl_buffer *out, const char *name, const struct column columns[],
                      const void *entries, size_t entry_size, size_t count)
{
    pfl_buffer_format(out, "\"%s\":{\"length\":%zu", name, count);
    for (const struct column *column = columns; column->name; column++) {
        if (!column->member_end) {
            pfl_firefox_add_constant(out, column->name, column->otherwise, count);
            continue;
        }
        pfl_firefox_begin_column(out, column->name);
        for (size_t i = 0; i < count; i++) {
            uint32_t value;
            memcpy(&value,
                   (const char *)entries + i * entry_size + column->member_end - sizeof value,
                   sizeof value);
            pfl_firefox_separate(out, i);
            if (value == PFL_NO_INDEX)
                pfl_buffer_string(out, column->otherwise);
            else
                pfl_buffer_decimal(out, value);
        }
        pfl_buffer_char(out, ']');
    }
    pfl_buffer_string(out, "},\n");
}

static const struct column stack_columns[] = {
    {"prefix", "null", MEMBER(stack, prefix)},
    {"frame", "null", MEMBER(stack, frame)},
    {0},
};

static const struct column frame_columns[] = {
    {"address", "-1", 0},
    {"inlineDepth", "null", MEMBER(frame, key.inline_depth)},
    {"category", "null", MEMBER(frame, category)},
    {"subcategory", "0", 0},
    {"func", "null", MEMBER(frame, function)},
    {"nativeSymbol", "null", MEMBER(frame, symbol)},
    {"innerWindowID", "0", 0},
    {"line", "null", MEMBER(frame, line)},
    {"column", "null", 0},
    {0},
};

static const struct column function_columns[] = {
    {"name", "null", MEMBER(function, name)},
    {"isJS", "false", 0},
    {"relevantForJS", "false", 0},
    {"resource", "-1", MEMBER(function, module)},
    {"source", "null", MEMBER(function, source)},
    {"lineNumber", "null", 0},
    {"columnNumber", "null", 0},
    {0},
};

static const struct column symbol_columns[] = {
    {"libIndex", "null", MEMBER(symbol, module)},
    {"address", "null", MEMBER(symbol, address)},
    {"name", "null", MEMBER(symbol, name)},
    {"functionSize", "0", 0},
    {0},
};

static const struct column resource_columns[] = {
    {"lib", "null", MEMBER(resource, module)},
    {"name", "null", MEMBER(resource, name)},
    {"host", "null", 0},
    {"type", "1", 0}, /* a library */
    {0},
};

static const struct column source_columns[] = {
    {"uuid", "null", 0},
    {"filename", "null", MEMBER(source, name)},
    {0},
};

void pfl_firefox_add_shared(struct firefox *firefox)
{
    struct pfl_buffer *out = &firefox->out;
    struct tables tables = {.firefox = firefox};
    firefox->out_of_memory |= !fill(&tables);

    pfl_buffer_char(out, '{');
    add_table(out, "stackTable", stack_columns, tables.stacks.items, sizeof(struct stack),
              tables.stacks.count);
    add_table(out, "frameTable", frame_columns, tables.frames.entries, sizeof(struct frame),
              tables.frames.count);
    add_table(out, "funcTable", function_columns, tables.functions.entries, sizeof(struct function),
              tables.functions.count);
    add_table(out, "nativeSymbols", symbol_columns, tables.symbols.items, sizeof(struct symbol),
              tables.symbols.count);
    add_table(out, "resourceTable", resource_columns, tables.resources.items,
              sizeof(struct resource), tables.resources.count);
    add_table(out, "sources", source_columns, tables.sources.entries, sizeof(struct source),
              tables.sources.count);
    pfl_buffer_string(out, "\"stringArray\":[");
    for (size_t i = 0; i < pfl_pool_count(&firefox->strings.pool); i++) {
        struct pfl_bytes text = pfl_pool_at(&firefox->strings.pool, i);
        pfl_firefox_separate(out, i);
        pfl_buffer_json_string(out, text.data, text.size);
    }
    pfl_buffer_string(out, "]}");

    pfl_table_free(&tables.frames);
    pfl_table_free(&tables.functions);
    pfl_table_free(&tables.sources);
    free(tables.stacks.items);
    free(tables.symbols.items);
    free(tables.resources.items);
}
