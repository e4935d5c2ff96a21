/* Folded stacks. Distinct addresses, and even distinct names, may give the same text, so the stacks
 * are first merged into a tree of labels, which is then written depth first. */
#include "base/error.h"
#include "base/text.h"
#include "export/labels.h"
#include "profile/profile.h"

#include <perflens/export.h>

#include <stdlib.h>

struct branch {
    struct branch_key {
        uint32_t parent, label;
    } key;
    uint64_t weight;
    bool has_samples;
    uint32_t first_child, next_sibling; /* 0 for none, which is the root's index */
};

/* A stack of the profile under one thread's name. */
struct visit {
    struct visit_key {
        uint32_t stack, root;
    } key;
    uint32_t branch;
};

struct folding {
    const struct pfl_profile *profile;
    struct pfl_pool labels;
    uint32_t *function_labels, *thread_roots; /* each + 1, or 0 until it is needed */
    struct pfl_table branches, visits;
    PFL_VECTOR(uint32_t) path;
    struct pfl_buffer raw, text;
    bool out_of_memory;
};

static struct branch *branch_at(const struct folding *folding, size_t index)
{
    return PFL_TABLE_AT(&folding->branches, struct branch, index);
}

static uint32_t label_of(struct folding *folding, const char *name)
{
    struct pfl_buffer *text = &folding->text;
    text->size = 0;
    pfl_buffer_name(text, name && *name ? name : "[unnamed]");
    for (size_t i = 0; i < text->size; i++) {
        if (text->bytes[i] == ';')
            text->bytes[i] = ':';
    }
    int32_t label = pfl_pool_intern(&folding->labels, text->bytes, text->size);
    folding->out_of_memory |= label < 0 || text->os_errno || folding->raw.os_errno;
    return (uint32_t)label;
}

static uint32_t function_label(struct folding *folding, uint32_t index)
{
    if (!folding->function_labels[index]) {
        const struct pfl_function *function = pfl_function_at(folding->profile, index);
        folding->raw.size = 0;
        if (!function->name)
            pfl_add_module_label(&folding->raw, function->module_name);
        folding->function_labels[index] =
            1 + label_of(folding, function->name ? function->name : pfl_buffer_text(&folding->raw));
    }
    return folding->function_labels[index] - 1;
}

static uint32_t branch_of(struct folding *folding, uint32_t parent, uint32_t label)
{
    struct branch_key key = {parent, label};
    struct branch *branch = PFL_TABLE_GET(&folding->branches, struct branch, &key);
    folding->out_of_memory |= !branch;
    return branch ? PFL_TABLE_INDEX(&folding->branches, struct branch, branch) : 0;
}

static uint32_t root_of(struct folding *folding, uint32_t thread)
{
    if (!folding->thread_roots[thread]) {
        uint32_t label = label_of(folding, pfl_thread_at(folding->profile, thread)->comm);
        folding->thread_roots[thread] = 1 + branch_of(folding, 0, label);
    }
    return folding->thread_roots[thread] - 1;
}

/* Climbs only as far as a stack that was met before. */
static uint32_t branch_of_row(struct folding *folding, const struct pfl_profile_row *row)
{
    const struct pfl_profile *profile = folding->profile;
    struct visit_key key = {row->stack, root_of(folding, row->thread)};
    uint32_t branch = key.root;
    folding->path.count = 0;
    for (; key.stack != PFL_NO_INDEX; key.stack = pfl_stack_at(profile, key.stack)->caller) {
        size_t known = folding->visits.count;
        struct visit *visit = PFL_TABLE_GET(&folding->visits, struct visit, &key);
        if (visit && folding->visits.count == known) {
            branch = visit->branch;
            break;
        }
        if (!visit || !PFL_VECTOR_PUSH(&folding->path, (uint32_t)known)) {
            folding->out_of_memory = true;
            return 0;
        }
    }
    for (size_t i = folding->path.count; i-- > 0;) {
        struct visit *visit = PFL_TABLE_AT(&folding->visits, struct visit, folding->path.items[i]);
        uint32_t frame = pfl_stack_at(profile, visit->key.stack)->frame;
        uint32_t label = function_label(folding, pfl_frame_at(profile, frame)->function);
        branch = visit->branch = branch_of(folding, branch, label);
    }
    return branch;
}

static void grow_tree(struct folding *folding, enum pfl_measure measure)
{
    const struct pfl_profile *profile = folding->profile;
    branch_of(folding, PFL_NO_INDEX, 0);
    for (size_t i = 0; i < profile->rows.count && !folding->out_of_memory; i++) {
        const struct pfl_profile_row *row = pfl_row_at(profile, i);
        if (row->event != profile->chosen_event)
            continue;
        uint32_t index = branch_of_row(folding, row);
        branch_at(folding, index)->weight += measure == PFL_BY_SAMPLES ? row->samples : row->period;
        branch_at(folding, index)->has_samples = true;
    }
}

struct sorted_label {
    const char *text;
    uint32_t last_branch;
};

static int compare_labels(const void *left, const void *right)
{
    const struct sorted_label *a = left, *b = right;
    return strcmp(b->text, a->text);
}

/* Visits the branches by falling label, and puts each before its siblings. */
static bool link_children(struct folding *folding)
{
    size_t count = pfl_pool_count(&folding->labels);
    struct sorted_label *labels = calloc(count + 1, sizeof *labels);
    if (!labels)
        return false;
    for (size_t i = 0; i < count; i++)
        labels[i].text = (const char *)pfl_pool_at(&folding->labels, i).data;
    for (uint32_t i = 1; i < folding->branches.count; i++) {
        struct branch *branch = branch_at(folding, i);
        branch->next_sibling = labels[branch->key.label].last_branch;
        labels[branch->key.label].last_branch = i;
    }
    pfl_sort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t at = labels[i].last_branch, next; at; at = next) {
            struct branch *branch = branch_at(folding, at);
            struct branch *parent = branch_at(folding, branch->key.parent);
            next = branch->next_sibling;
            branch->next_sibling = parent->first_child;
            parent->first_child = at;
        }
    }
    free(labels);
    return true;
}

static void write_tree(struct folding *folding, struct pfl_buffer *out)
{
    struct pfl_buffer *line = &folding->text;
    line->size = 0;
    for (uint32_t at = branch_at(folding, 0)->first_child; at && !line->os_errno;) {
        const struct branch *branch = branch_at(folding, at);
        struct pfl_bytes label = pfl_pool_at(&folding->labels, branch->key.label);
        pfl_buffer_add(line, label.data, label.size);
        if (branch->has_samples) {
            pfl_buffer_add(out, line->bytes, line->size);
            pfl_buffer_char(out, ' ');
            pfl_buffer_decimal(out, branch->weight);
            pfl_buffer_char(out, '\n');
        }
        pfl_buffer_char(line, ';');
        for (at = branch->first_child; !at && branch != branch_at(folding, 0);) {
            line->size -=
                PFL_MIN(line->size, pfl_pool_at(&folding->labels, branch->key.label).size + 1);
            at = branch->next_sibling;
            branch = branch_at(folding, branch->key.parent);
        }
    }
}

int pfl_write_folded(FILE *file, const struct pfl_profile *profile, enum pfl_measure measure,
                     struct pfl_error *err)
{
    struct pfl_buffer out = {.file = file};
    struct folding folding = {
        .profile = profile,
        .function_labels = calloc(profile->functions.count + 1, sizeof(uint32_t)),
        .thread_roots = calloc(profile->threads.count + 1, sizeof(uint32_t)),
    };
    bool succeeded = folding.function_labels && folding.thread_roots;
    if (succeeded)
        grow_tree(&folding, measure);
    succeeded = succeeded && !folding.out_of_memory && link_children(&folding);
    if (succeeded)
        write_tree(&folding, &out);

    free(folding.function_labels);
    free(folding.thread_roots);
    free(folding.path.items);
    pfl_pool_free(&folding.labels);
    pfl_table_free(&folding.branches);
    pfl_table_free(&folding.visits);
    pfl_buffer_close(&folding.raw, NULL);
    succeeded &= pfl_buffer_close(&folding.text, NULL) == 0;
    int status = pfl_buffer_close(&out, err);
    return succeeded ? status : pfl_fail_memory(err);
}
