/* Addresses and their names: the sampled one, stacks, data addresses and branches. */
#include "base/text.h"
#include "export/script.h"
#include "stack/frames.h"
#include "stack/unwound.h"

#include <inttypes.h>

enum {
    ADDRESS_WIDTH = 16,
    FRAME_STYLES = FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_SRCLINE | STYLE_IN_STACK,
};

/* One frame, while its text is made. */
struct description {
    struct pfl_script *script;
    const struct pfl_frame *frame;
    unsigned style;
    const struct pfl_binary *binary; /* NULL without a module, or if no name is shown */
    uint64_t offset;                 /* as it is shown */
};

/* An unwound frame shows the offset of its call. */
static uint64_t shown_offset(const struct pfl_frame *frame, unsigned style)
{
    return frame->offset - (style & STYLE_UNWOUND && frame->is_return_address);
}

/* An address that the history gives to the kernel only for want of a better owner. */
static bool is_stray(const struct pfl_resolver *resolver, const struct pfl_frame *frame)
{
    struct pfl_space *kernel = resolver->history->kernel_space;
    return frame->module->kind == PFL_MODULE_KERNEL && kernel &&
           !pfl_space_find(kernel, frame->address);
}

/* perf calls a kernel module by its path only if the header's table of build ids lists it. */
static const char *shown_path(const struct pfl_resolver *resolver, const struct pfl_module *module)
{
    if (module->kind != PFL_MODULE_KERNEL_MODULE)
        return module->path;
    return pfl_modules_build_id(&resolver->history->modules, module).size ? module->path
                                                                          : module->name;
}

static void add_module(struct pfl_buffer *text, const struct pfl_resolver *resolver,
                       const struct pfl_module *module, unsigned style)
{
    pfl_buffer_char(text, '(');
    if (!module) {
        pfl_buffer_string(text, "[unknown]");
    } else if (module->kind == PFL_MODULE_ANONYMOUS && module->path[0] != '[' &&
               !(style & STYLE_DATA)) {
        pfl_buffer_format(text, "/tmp/perf-%" PRIu32 ".map", module->users[0].pid);
    } else {
        pfl_buffer_name(text, shown_path(resolver, module));
        pfl_buffer_string(text, module->deleted ? " (deleted)" : "");
    }
    pfl_buffer_char(text, ')');
}

/* Many frames are in one function, and demangling is slow. `version` may be NULL. */
static void add_function(struct pfl_script *script, const char *linker_name, const char *version)
{
    struct pfl_buffer *text = &script->scratch;
    struct text_key key = {(uintptr_t)linker_name, (uintptr_t)version, STYLE_FUNCTION};
    const struct known_text *known = pfl_script_recall(script, &key);
    if (known) {
        pfl_buffer_add(text, known->bytes, known->size);
        return;
    }
    const char *name =
        pfl_symbolizer_demangle(script->resolver->symbolizer, linker_name, PFL_NAME_SHORT);
    if (!name) {
        pfl_script_run_out_of_memory(script);
        return;
    }
    size_t start = text->size;
    pfl_buffer_name(text, name);
    if (version && name == linker_name) {
        pfl_buffer_char(text, '@');
        pfl_buffer_name(text, version);
    }
    pfl_script_keep_part(script, &key, start, PFL_NAMED);
}

static void add_symbol(const struct description *description, const struct pfl_source_frame *source)
{
    struct pfl_buffer *text = &description->script->scratch;
    const struct pfl_frame *frame = description->frame;
    if (!source->name) {
        pfl_buffer_string(text, " [unknown]");
        return;
    }
    /* An inlined call has the offset in the function that holds it. */
    struct pfl_symbol symbol;
    bool has_symbol =
        pfl_binary_find(description->binary, frame->offset - frame->is_return_address, &symbol);
    pfl_buffer_char(text, ' ');
    add_function(description->script, source->name,
                 has_symbol && !source->is_inlined ? symbol.version : NULL);
    if (has_symbol && description->style & FIELD_SYMOFF) {
        pfl_buffer_char(text, '+');
        pfl_buffer_hex(text, description->offset - symbol.start);
    }
}

/* Where there is no ELF file to ask, perf shows the module and the offset instead. */
static void add_source_line(const struct description *description,
                            const struct pfl_source_frame *source)
{
    struct pfl_buffer *text = &description->script->scratch;
    const struct pfl_module *module = description->frame->module;
    if (source->file) {
        const char *slash = strrchr(source->file, '/');
        pfl_buffer_string(text, "\n  ");
        pfl_buffer_name(text, slash ? slash + 1 : source->file);
        pfl_buffer_char(text, ':');
        pfl_buffer_decimal(text, source->line);
    } else if (module->kind != PFL_MODULE_FILE ||
               pfl_binary_status(description->binary) > PFL_BINARY_UNVERIFIED) {
        pfl_buffer_string(text, "\n  ");
        pfl_buffer_name(text, module->name);
        pfl_buffer_format(text, "[%" PRIx64 "]", description->offset);
    }
}

static void add_address(struct pfl_buffer *text, uint64_t offset)
{
    pfl_buffer_char(text, '\t');
    pfl_script_hex(text, offset, ADDRESS_WIDTH);
}

static void add_source_frame(const struct description *description,
                             const struct pfl_source_frame *source)
{
    struct pfl_buffer *text = &description->script->scratch;
    const struct pfl_resolver *resolver = description->script->resolver;
    const struct pfl_module *module = description->frame->module;
    unsigned style = description->style;
    if (module && !source->name && is_stray(resolver, description->frame))
        module = NULL;

    if (style & STYLE_IN_STACK)
        add_address(text, description->offset);
    if (style & FIELD_SYM)
        add_symbol(description, source);
    if (style & FIELD_DSO && !source->is_inlined) {
        pfl_buffer_char(text, ' ');
        add_module(text, resolver, module, style);
    }
    if (style & FIELD_SRCLINE && module)
        add_source_line(description, source);
    pfl_buffer_string(text, source->is_inlined ? " (inlined)" : "");
    pfl_buffer_string(text, style & STYLE_IN_STACK ? "\n" : "");
}

/* Loads a module's binary, and notes that it was needed. NULL if memory runs out. */
static const struct pfl_binary *binary_of(struct pfl_script *script,
                                          const struct pfl_module *module)
{
    uint32_t index = pfl_module_index(module);
    const struct pfl_binary *binary = pfl_resolver_binary(script->resolver, module, NULL);
    struct shown_module *shown =
        binary ? PFL_TABLE_GET(&script->modules, struct shown_module, &index) : NULL;
    if (!shown) {
        pfl_script_run_out_of_memory(script);
        return NULL;
    }
    *shown = (struct shown_module){index, module, binary};
    return binary;
}

/* Makes a frame's text in the scratch buffer. */
static enum pfl_naming describe(struct pfl_script *script, const struct pfl_frame *frame,
                                unsigned style)
{
    struct description description = {script, frame, style, NULL, shown_offset(frame, style)};
    enum pfl_detail detail = style & FIELD_SRCLINE   ? PFL_DETAIL_LINES
                             : style & STYLE_INLINES ? PFL_DETAIL_INLINES
                                                     : PFL_DETAIL_FUNCTION;
    const struct pfl_source_frame *sources = NULL;
    int count = 0;
    if (frame->module && style & (FIELD_SYM | FIELD_SRCLINE | STYLE_INLINES)) {
        description.binary = binary_of(script, frame->module);
        count = description.binary
                    ? pfl_resolver_describe(script->resolver, frame, detail, &sources, NULL)
                    : PFL_NO_MEMORY;
    }
    if (count < 0) {
        pfl_script_run_out_of_memory(script);
        return PFL_UNNAMED_NO_SYMBOL;
    }

    struct pfl_source_frame function = count ? sources[count - 1] : (struct pfl_source_frame){0};
    if (style & STYLE_INLINES) {
        for (int i = 0; i < count - 1; i++)
            add_source_frame(&description, &sources[i]);
    } else if (count) {
        /* Without its inlined calls, a function has the line of the innermost. */
        function.file = sources->file;
        function.line = sources->line;
    }
    add_source_frame(&description, &function);
    return description.binary ? pfl_naming_of(pfl_binary_status(description.binary), function.name)
                              : PFL_UNNAMED_NO_MAPPING;
}

/* These are mostly garbage that never comes again, so they share all but their address. */
static PFL_NOINLINE enum pfl_naming add_unmapped(struct pfl_script *script,
                                                 const struct pfl_frame *frame, unsigned style)
{
    struct text_key key = {.owner = UINT32_MAX, .style = style};
    const struct known_text *text = pfl_script_recall(script, &key);
    if (!text)
        text = pfl_script_keep(script, &key, describe(script, frame, style));
    size_t own_size = style & STYLE_IN_STACK ? PFL_MIN(text->size, 1 + ADDRESS_WIDTH) : 0;
    if (own_size)
        add_address(&script->out, shown_offset(frame, style));
    pfl_buffer_add(&script->out, text->bytes + own_size, text->size - own_size);
    return text->naming;
}

PFL_INLINE enum pfl_naming add_frame(struct pfl_script *script, const struct pfl_frame *frame,
                                     unsigned style)
{
    if (!frame->module)
        return add_unmapped(script, frame, style);
    struct text_key key = {
        .place = frame->offset,
        .owner = pfl_module_index(frame->module),
        .style = style | (frame->is_return_address ? STYLE_RETURN_ADDRESS : 0U),
    };
    const struct known_text *text = pfl_script_recall(script, &key);
    if (PFL_UNLIKELY(!text))
        text = pfl_script_keep(script, &key, describe(script, frame, style));
    pfl_buffer_add(&script->out, text->bytes, text->size);
    return text->naming;
}

static void add_frames(struct pfl_script *script, const struct pfl_frame *frames, size_t count,
                       unsigned style)
{
    if (script->options.limits_stacks)
        count = PFL_MIN(count, script->options.max_stack);
    for (size_t i = 0; i < count; i++)
        script->quality.frames[add_frame(script, &frames[i], style)] += !!(style & FIELD_SYM);
}

void pfl_script_add_stack(struct pfl_script *script, unsigned style)
{
    const struct pfl_resolver *resolver = script->resolver;
    const struct pfl_sample *sample = &resolver->record->sample;
    const struct pfl_stack *stack = pfl_resolver_walk(script->resolver, NULL);
    if (!stack) {
        pfl_script_run_out_of_memory(script);
        return;
    }
    script->quality.stacks[stack->end]++;

    /* The resolver's first place holds the sampled frame if the chain lacks it. perf omits that. */
    size_t first = stack->frames == resolver->frames.items, unwound = stack->count;
    bool is_unwound =
        sample->fields & PFL_SAMPLE_STACK_USER || pfl_has_unwound_chains(resolver->record->attr);
    if (is_unwound && stack->end != PFL_STACK_NOT_UNWOUND) {
        while (unwound > first && stack->frames[unwound - 1].mode == PFL_CPUMODE_USER)
            unwound--;
    }
    enum pfl_script_inlines inlines = script->options.inlines;
    style &= FRAME_STYLES;
    pfl_buffer_char(&script->out, '\n');
    add_frames(script, stack->frames + first, unwound - first,
               style | (inlines == PFL_INLINES_IN_ALL ? STYLE_INLINES : 0U));
    add_frames(script, stack->frames + unwound, stack->count - unwound,
               style | STYLE_UNWOUND | (inlines == PFL_INLINES_IN_NONE ? 0U : STYLE_INLINES));
}

void pfl_script_add_ip(struct pfl_script *script, unsigned style)
{
    struct pfl_frame frame = pfl_sampled_frame(script->resolver);
    pfl_buffer_char(&script->out, ' ');
    pfl_script_hex(&script->out, frame.address, ADDRESS_WIDTH);
    script->quality.frames[add_frame(script, &frame, style & FRAME_STYLES)] +=
        !!(style & FIELD_SYM);
}

/* Neither a data address nor a branch says which mode it belongs to. */
static struct pfl_frame frame_in_any_mode(struct pfl_resolver *resolver, uint64_t address)
{
    bool is_in_kernel = !pfl_space_find(resolver->process->space, address) &&
                        pfl_space_find(resolver->history->kernel_space, address);
    return pfl_frame_of(resolver, is_in_kernel ? PFL_CPUMODE_KERNEL : PFL_CPUMODE_USER, address,
                        false);
}

static bool is_page_fault(const struct pfl_attr *attr)
{
    return attr->type == PFL_TYPE_SOFTWARE &&
           (attr->config == PFL_SW_PAGE_FAULTS || attr->config == PFL_SW_PAGE_FAULTS_MIN ||
            attr->config == PFL_SW_PAGE_FAULTS_MAJ);
}

void pfl_script_add_data_address(struct pfl_script *script, unsigned style,
                                 const struct pfl_attr *attr)
{
    uint64_t address = script->resolver->record->sample.addr;
    pfl_script_hex(&script->out, address, ADDRESS_WIDTH);
    if (is_page_fault(attr)) {
        struct pfl_frame frame = frame_in_any_mode(script->resolver, address);
        add_frame(script, &frame, (style & (FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)) | STYLE_DATA);
    }
}

static void add_branch_end(struct pfl_script *script, unsigned style, uint64_t address)
{
    pfl_buffer_hex(&script->out, address);
    if (style & FIELD_DSO)
        add_module(&script->out, script->resolver,
                   frame_in_any_mode(script->resolver, address).module, style);
    pfl_buffer_char(&script->out, '/');
}

static const char *branch_type_name(const struct pfl_branch *branch)
{
    static const char *const types[] = {
        "",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
        "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
    };
    static const char *const new_types[] = {
        "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1", "ARCH_2", "ARCH_3", "ARCH_4", "ARCH_5",
    };
    if (branch->type < PFL_COUNT(types))
        return types[branch->type];
    return branch->new_type < PFL_COUNT(new_types) ? new_types[branch->new_type] : "";
}

void pfl_script_add_branches(struct pfl_script *script, unsigned style)
{
    struct pfl_buffer *out = &script->out;
    const struct pfl_array *entries = &script->resolver->record->sample.branches.entries;
    for (size_t i = 0; i < entries->count; i++) {
        struct pfl_branch branch = pfl_branch_at(entries, i);
        pfl_buffer_char(out, ' ');
        add_branch_end(script, style, branch.from);
        add_branch_end(script, style, branch.to);
        pfl_buffer_string(out, branch.predicted ? "P/" : branch.mispred ? "M/" : "-/");
        pfl_buffer_string(out, branch.in_tx ? "X/" : "-/");
        pfl_buffer_string(out, branch.abort ? "A/" : "-/");
        pfl_buffer_decimal(out, branch.cycles);
        pfl_buffer_char(out, '/');
        pfl_buffer_string(out, branch_type_name(&branch));
        pfl_buffer_char(out, ' ');
    }
}

const char *pfl_script_name_kernel_function(void *script, uint64_t address, uint64_t *offset)
{
    struct pfl_resolver *resolver = ((struct pfl_script *)script)->resolver;
    struct pfl_frame frame = pfl_frame_of(resolver, PFL_CPUMODE_KERNEL, address, false);
    const struct pfl_binary *binary = frame.module ? binary_of(script, frame.module) : NULL;
    struct pfl_symbol symbol;
    if (!binary || !pfl_binary_find(binary, frame.offset, &symbol))
        return NULL;
    *offset = frame.offset - symbol.start;
    return symbol.name;
}
