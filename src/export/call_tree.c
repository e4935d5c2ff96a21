#include "export/call_tree.h"

#include "profile/folded.h"
#include "profile/labels.h"

#include <stdlib.h>

/* Where a stack of the profile leads, under one thread's name. */
struct pfl_visit {
    uint32_t root;
    uint32_t node; /* 0 until it is known */
};

/* Most stacks occur under one name only. This is for the others. */
struct later_visit {
    struct visit_key {
        uint32_t stack, root;
    } key;
    uint32_t node;
};

static uint32_t label_of(struct pfl_call_tree *tree, const char *name)
{
    struct pfl_buffer *text = &tree->text;
    pfl_spell_folded(text, name);
    int32_t label = pfl_pool_intern(&tree->labels, text->bytes, text->size);
    tree->out_of_memory |= label < 0 || text->os_errno || tree->raw.os_errno;
    return (uint32_t)label;
}

static uint32_t function_label(struct pfl_call_tree *tree, uint32_t index)
{
    if (!tree->function_labels[index]) {
        const struct pfl_function *function = pfl_function_at(tree->profile, index);
        tree->raw.size = 0;
        if (!function->name)
            pfl_add_module_label(&tree->raw, function->module_name);
        tree->function_labels[index] =
            1 + label_of(tree, function->name ? function->name : pfl_buffer_text(&tree->raw));
    }
    return tree->function_labels[index] - 1;
}

static uint32_t node_of(struct pfl_call_tree *tree, uint32_t parent, uint32_t label, uint32_t frame)
{
    struct node_key key = {parent, label};
    size_t known = tree->nodes.count;
    struct pfl_node *node = PFL_TABLE_CHILD(&tree->nodes, struct pfl_node, &key, parent);
    tree->out_of_memory |= !node;
    if (node && tree->nodes.count > known)
        node->frame = frame;
    return node ? PFL_TABLE_INDEX(&tree->nodes, struct pfl_node, node) : 0;
}

static uint32_t root_of(struct pfl_call_tree *tree, uint32_t index)
{
    const struct pfl_profile_thread *thread = pfl_thread_at(tree->profile, index);
    if (pfl_is_no_thread(thread))
        return 0;
    if (!tree->thread_roots[index])
        tree->thread_roots[index] =
            1 + node_of(tree, 0, label_of(tree, thread->comm), PFL_NO_INDEX);
    return tree->thread_roots[index] - 1;
}

void pfl_call_tree_init(struct pfl_call_tree *tree, const struct pfl_profile *profile)
{
    *tree = (struct pfl_call_tree){
        .profile = profile,
        .function_labels = calloc(profile->functions.count + 1, sizeof(uint32_t)),
        .thread_roots = calloc(profile->threads.count + 1, sizeof(uint32_t)),
        .first_visits = calloc(profile->stacks.count + 1, sizeof(struct pfl_visit)),
    };
    tree->out_of_memory = !tree->function_labels || !tree->thread_roots || !tree->first_visits;
    node_of(tree, PFL_NO_INDEX, label_of(tree, "all"), PFL_NO_INDEX);
}

void pfl_call_tree_deinit(struct pfl_call_tree *tree)
{
    free(tree->function_labels);
    free(tree->thread_roots);
    free(tree->first_visits);
    free(tree->path.items);
    pfl_pool_free(&tree->labels);
    pfl_table_free(&tree->nodes);
    pfl_table_free(&tree->later_visits);
    pfl_buffer_close(&tree->raw, NULL);
    pfl_buffer_close(&tree->text, NULL);
}

/* Where the node is noted, until the next call. NULL if memory runs out. */
static uint32_t *visit(struct pfl_call_tree *tree, uint32_t stack, uint32_t root)
{
    struct pfl_visit *first = &tree->first_visits[stack];
    if (!first->node || first->root == root) {
        first->root = root;
        return &first->node;
    }
    struct visit_key key = {stack, root};
    struct later_visit *later = PFL_TABLE_GET(&tree->later_visits, struct later_visit, &key);
    return later ? &later->node : NULL;
}

/* Climbs only as far as a stack that was met before. */
uint32_t pfl_call_tree_add(struct pfl_call_tree *tree, const struct pfl_profile_row *row)
{
    const struct pfl_profile *profile = tree->profile;
    uint32_t root = root_of(tree, row->thread), node = root;
    tree->path.count = 0;
    for (uint32_t stack = row->stack; stack != PFL_NO_INDEX;
         stack = pfl_stack_at(profile, stack)->caller) {
        const uint32_t *noted = visit(tree, stack, root);
        if (noted && *noted) {
            node = *noted;
            break;
        }
        tree->out_of_memory |= !noted || !PFL_VECTOR_PUSH(&tree->path, stack);
    }
    while (tree->path.count && !tree->out_of_memory) {
        uint32_t stack = tree->path.items[--tree->path.count];
        uint32_t frame = pfl_stack_at(profile, stack)->frame;
        uint32_t label = function_label(tree, pfl_frame_at(profile, frame)->function);
        *visit(tree, stack, root) = node = node_of(tree, node, label, frame);
    }
    return node;
}

struct sorted_label {
    const char *text;
    uint32_t last_node;
};

static int compare_labels(const void *left, const void *right)
{
    const struct sorted_label *a = left, *b = right;
    return strcmp(b->text, a->text);
}

/* Visits the nodes by falling label, and puts each before its siblings. */
bool pfl_call_tree_link(struct pfl_call_tree *tree)
{
    size_t count = pfl_pool_count(&tree->labels);
    struct sorted_label *labels = tree->out_of_memory ? NULL : calloc(count + 1, sizeof *labels);
    if (!labels)
        return false;
    for (size_t i = 0; i < count; i++)
        labels[i].text = (const char *)pfl_pool_at(&tree->labels, i).data;
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        struct pfl_node *node = pfl_node_at(tree, i);
        node->next_sibling = labels[node->key.label].last_node;
        labels[node->key.label].last_node = i;
    }
    pfl_sort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t at = labels[i].last_node, next; at; at = next) {
            struct pfl_node *node = pfl_node_at(tree, at);
            struct pfl_node *parent = pfl_node_at(tree, node->key.parent);
            next = node->next_sibling;
            node->next_sibling = parent->first_child;
            parent->first_child = at;
        }
    }
    free(labels);
    return true;
}
