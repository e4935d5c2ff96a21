/* From folded stacks to a profile. Whether a file's counts are samples shows only at its end, so
 * its lines wait as (stack, count) until then. */
#include "profile/folded.h"

#include "base/error.h"
#include "profile/folded_line.h"

#include <stdlib.h>

enum {
    /* Counts that reach both are periods: nobody samples each stack that often. */
    LEAST_TOTAL_OF_WEIGHTS = 10 * 1000 * 1000,
    LEAST_MEAN_OF_WEIGHTS = 10 * 1000,
    /* A smaller common divisor of weights is chance or rounding, and not a fixed period. */
    LEAST_PERIOD = 100,
    LONGEST_EXCERPT = 40,
    LONGEST_LINE = 16 << 20,
    BLOCK_SIZE = 64 << 10,
};

struct counted_stack {
    uint64_t whole;
    uint32_t millionths, stack;
};

struct unfolding {
    struct pfl_profile *profile;
    struct pfl_pool words;       /* the frames as they are spelled */
    PFL_VECTOR(uint32_t) frames; /* for each word */
    PFL_VECTOR(struct counted_stack) lines;
    size_t line_count;       /* blank ones too */
    uint64_t total, divisor; /* of the whole parts */
    bool has_fractions;
};

static uint32_t add_module(struct pfl_profile *profile, const char *name, enum pfl_module_kind kind)
{
    name = pfl_profile_intern(profile, name);
    return pfl_profile_add_module(
        profile, &(struct pfl_profile_module){.path = name, .name = name, .kind = kind});
}

/* FlameGraph's scripts end a name with _[k] in the kernel, _[j] if a JIT made it, and _[i] if it is
 * inlined. `word` ends with a NUL. */
static uint32_t add_frame(struct pfl_profile *profile, struct pfl_bytes word)
{
    const char *text = (const char *)word.data;
    if (strcmp(text, "[truncated]") == 0)
        return pfl_profile_add_cut(profile, PFL_STACK_TOO_DEEP);
    const char *suffix = word.size > 4 ? text + word.size - 4 : "";
    struct pfl_profile_frame frame = {.module = PFL_NO_INDEX,
                                      .is_inlined = strcmp(suffix, "_[i]") == 0};
    if (strcmp(suffix, "_[k]") == 0)
        frame.module = add_module(profile, "[kernel.kallsyms]", PFL_MODULE_KERNEL);
    else if (strcmp(suffix, "_[j]") == 0)
        frame.module = add_module(profile, "[jit]", PFL_MODULE_JIT);

    bool has_module = frame.module != PFL_NO_INDEX;
    char *name = strndup(text, word.size - (has_module || frame.is_inlined ? 4 : 0));
    profile->out_of_memory |= !name;
    if (!profile->out_of_memory)
        frame.function = frame.symbol = pfl_profile_add_function(
            profile, has_module ? pfl_module_at(profile, frame.module)->name : NULL,
            *name && strcmp(name, "[unknown]") != 0 ? name : NULL);
    free(name);
    return pfl_profile_add_frame(profile, &frame);
}

static uint32_t frame_of(struct unfolding *unfolding, const uint8_t *word, size_t size)
{
    struct pfl_profile *profile = unfolding->profile;
    int32_t id = pfl_pool_intern(&unfolding->words, word, size);
    profile->out_of_memory |= id < 0;
    if (id >= 0 && (size_t)id == unfolding->frames.count) {
        uint32_t frame = add_frame(profile, pfl_pool_at(&unfolding->words, (size_t)id));
        profile->out_of_memory |= !PFL_VECTOR_PUSH(&unfolding->frames, frame);
    }
    return profile->out_of_memory ? 0 : unfolding->frames.items[id];
}

/* Some tools end each frame with a semicolon, the last one too. */
static uint32_t add_stack(struct unfolding *unfolding, struct pfl_bytes text)
{
    struct pfl_profile *profile = unfolding->profile;
    const uint8_t *at = text.data, *end = at + text.size;
    end -= text.size && end[-1] == ';';
    for (uint32_t stack = PFL_NO_INDEX;;) {
        const uint8_t *separator = memchr(at, ';', (size_t)(end - at));
        if (!separator || profile->options.detail & PFL_WITH_STACKS) {
            size_t size = (size_t)((separator ? separator : end) - at);
            stack = pfl_profile_add_stack(profile, stack, frame_of(unfolding, at, size));
        }
        if (!separator || profile->out_of_memory)
            return stack;
        at = separator + 1;
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static int add_line(struct unfolding *unfolding, struct pfl_bytes text, size_t number,
                    struct pfl_error *err)
{
    struct folded_line line;
    enum folded_line_kind kind = pfl_parse_folded_line(text, &line);
    size_t shown = PFL_MIN(line.stack.size, LONGEST_EXCERPT);
    if (kind == FOLDED_BINARY)
        return pfl_fail(err, PFL_MALFORMED, "line %zu of the folded stacks is not text", number);
    if (kind == FOLDED_NO_COUNT)
        return pfl_fail(err, PFL_MALFORMED,
                        "line %zu of the folded stacks ends in \"%.*s\", not in a space and a "
                        "count such as 12 or 0.5",
                        number, (int)shown, line.stack.data + line.stack.size - shown);
    if (kind == FOLDED_HUGE_COUNT ||
        __builtin_add_overflow(unfolding->total, line.whole, &unfolding->total))
        return pfl_fail(err, PFL_LIMIT, "at line %zu, the counts add up to more than 64 bits hold",
                        number);
    if (!line.whole && !line.millionths)
        return 0;

    unfolding->divisor = common_divisor(line.whole, unfolding->divisor);
    unfolding->has_fractions |= line.millionths != 0;
    struct counted_stack counted = {line.whole, line.millionths, add_stack(unfolding, line.stack)};
    return !unfolding->profile->out_of_memory && PFL_VECTOR_PUSH(&unfolding->lines, counted)
               ? 0
               : pfl_fail_memory(err);
}

/* Where the last whole line ends, if that is past `from`; else 0. An LF may yet follow a final CR.
 */
static size_t end_of_lines(const struct pfl_buffer *text, size_t from)
{
    for (size_t end = text->size; end > from; end--) {
        if (text->bytes[end - 1] == '\n' || (text->bytes[end - 1] == '\r' && end < text->size))
            return end;
    }
    return 0;
}

/* Takes the lines that are whole with this block out of `text`. */
static int read_block(struct unfolding *unfolding, FILE *file, struct pfl_buffer *text,
                      struct pfl_error *err)
{
    size_t held = text->size;
    if (held > LONGEST_LINE)
        return pfl_fail(err, PFL_LIMIT, "line %zu of the folded stacks is over the limit of 16 MiB",
                        unfolding->line_count + 1);
    if (!pfl_buffer_reserve(text, BLOCK_SIZE))
        return pfl_fail_memory(err);
    text->size += fread(text->bytes + held, 1, PFL_MIN(BLOCK_SIZE, LONGEST_LINE + 1 - held), file);
    if (ferror(file))
        return pfl_fail_system(err, "cannot read");

    size_t size = feof(file) ? text->size : end_of_lines(text, held - (held > 0));
    int status = 0;
    for (struct pfl_bytes rest = {(const uint8_t *)text->bytes, size}; status == 0 && rest.size;)
        status = add_line(unfolding, pfl_take_folded_line(&rest), ++unfolding->line_count, err);
    text->size -= size;
    if (size)
        memmove(text->bytes, text->bytes + size, text->size);
    return status;
}

static int read_lines(struct unfolding *unfolding, FILE *file, struct pfl_error *err)
{
    struct pfl_buffer text = {0};
    int status = 0;
    while (status == 0 && !feof(file))
        status = read_block(unfolding, file, &text, err);
    pfl_buffer_close(&text, NULL);
    return status;
}

/* By a scan, since the unit is part of an event's key and may have changed. */
static uint32_t folded_event(struct pfl_profile *profile)
{
    for (uint32_t i = 0; i < profile->events.count; i++) {
        if (pfl_is_folded_event(pfl_event_at(profile, i)))
            return i;
    }
    return pfl_profile_add_event(profile, pfl_profile_intern(profile, PFL_FOLDED_EVENT),
                                 pfl_profile_intern(profile, PFL_FOLDED_COUNTS));
}

/* For what earlier files have added. False if that overflows. */
static bool change_to_millionths(struct pfl_profile *profile, uint32_t index)
{
    struct pfl_profile_event *event = pfl_event_at(profile, index);
    event->unit = pfl_profile_intern(profile, PFL_FOLDED_MILLIONTHS);
    for (size_t i = 0; i < profile->rows.count; i++) {
        if (pfl_row_at(profile, i)->event == index)
            pfl_row_at(profile, i)->period *= FOLDED_MILLION;
    }
    return !__builtin_mul_overflow(event->period, FOLDED_MILLION, &event->period);
}

/* The count of one sample; or 0 if that is not known, and a line may be a single sample. */
static uint64_t count_of_a_sample(const struct unfolding *unfolding)
{
    if (unfolding->has_fractions)
        return 0;
    if (unfolding->total < LEAST_TOTAL_OF_WEIGHTS ||
        unfolding->total / unfolding->lines.count < LEAST_MEAN_OF_WEIGHTS)
        return 1;
    return unfolding->divisor >= LEAST_PERIOD ? unfolding->divisor : 0;
}

static void add_quality(struct pfl_profile *profile, const struct pfl_profile_row *row)
{
    const struct pfl_profile_frame *frame = NULL;
    for (uint32_t at = row->stack; at != PFL_NO_INDEX; at = pfl_stack_at(profile, at)->caller) {
        frame = pfl_frame_at(profile, pfl_stack_at(profile, at)->frame);
        bool has_name = pfl_function_at(profile, frame->function)->name;
        if (!frame->cut && !frame->is_inlined)
            profile->quality.frames[has_name ? PFL_NAMED : PFL_UNNAMED_NO_SYMBOL] += row->samples;
    }
    profile->quality.stacks[frame ? frame->cut : PFL_STACK_WHOLE] += row->samples;
}

static int add_rows(struct unfolding *unfolding, struct pfl_error *err)
{
    struct pfl_profile *profile = unfolding->profile;
    struct pfl_profile_row row = {.event = folded_event(profile),
                                  .thread = pfl_profile_add_no_thread(profile),
                                  .cpu = PFL_NO_ID};
    if (profile->out_of_memory)
        return pfl_fail_memory(err);
    struct pfl_profile_event *event = pfl_event_at(profile, row.event);
    bool fits = !unfolding->has_fractions || pfl_is_in_millionths(event) ||
                change_to_millionths(profile, row.event);
    uint64_t scale = pfl_is_in_millionths(event) ? FOLDED_MILLION : 1;
    uint64_t sample = count_of_a_sample(unfolding);
    if (profile->chosen_event == PFL_NO_INDEX)
        profile->chosen_event = row.event;

    for (size_t i = 0; i < unfolding->lines.count && fits; i++) {
        const struct counted_stack *line = &unfolding->lines.items[i];
        row.stack = line->stack;
        row.frame = pfl_stack_at(profile, line->stack)->frame;
        row.samples = sample ? line->whole / sample : 1;
        fits = !__builtin_mul_overflow(line->whole, scale, &row.period) &&
               !__builtin_add_overflow(row.period, line->millionths, &row.period) &&
               !__builtin_add_overflow(event->period, row.period, &event->period);
        event->samples += row.samples;
        if (profile->options.one_event && row.event != profile->chosen_event)
            continue;
        pfl_profile_add_row(profile, &row);
        add_quality(profile, &row);
    }
    if (!fits)
        return pfl_fail(err, PFL_LIMIT, "the %s add up to more than 64 bits hold", event->unit);
    return profile->out_of_memory ? pfl_fail_memory(err) : 0;
}

int pfl_profile_add_folded(struct pfl_profile *profile, FILE *file, struct pfl_error *err)
{
    struct unfolding unfolding = {.profile = profile};
    int status = read_lines(&unfolding, file, err);
    if (status == 0 && unfolding.lines.count)
        status = add_rows(&unfolding, err);
    pfl_pool_free(&unfolding.words);
    free(unfolding.frames.items);
    free(unfolding.lines.items);
    return status;
}
