/* Stacks merged by the text of their frames, which distinct addresses and even distinct names may
 * share. Node 0 is the root, and a parent has a lower index than its children. */
#ifndef PFL_EXPORT_CALL_TREE_H
#define PFL_EXPORT_CALL_TREE_H

#include "profile/profile.h"

struct pfl_node {
    struct node_key {
        uint32_t parent, label;
    } key;
    uint64_t weight;                    /* the caller's to set, as is `has_samples` */
    uint32_t frame;                     /* the first to come here; PFL_NO_INDEX for a thread */
    uint32_t first_child, next_sibling; /* 0 for none */
    bool has_samples;
};

struct pfl_call_tree {
    const struct pfl_profile *profile;
    struct pfl_pool labels;                   /* harmless text without a `;` */
    uint32_t *function_labels, *thread_roots; /* each + 1, or 0 until it is needed */
    struct pfl_visit *first_visits;           /* by stack */
    struct pfl_table nodes, later_visits;
    PFL_VECTOR(uint32_t) path;
    struct pfl_buffer raw, text;
    bool out_of_memory; /* it sticks, and then only pfl_call_tree_deinit() may be called */
};

void pfl_call_tree_init(struct pfl_call_tree *tree, const struct pfl_profile *profile);
void pfl_call_tree_deinit(struct pfl_call_tree *tree);

/* Adds a row's stack below the name of its thread, and gives the node where it ends. */
uint32_t pfl_call_tree_add(struct pfl_call_tree *tree, const struct pfl_profile_row *row);
/* After the last row: links each node's children, sorted by label. False if memory ran out. */
bool pfl_call_tree_link(struct pfl_call_tree *tree);

static inline struct pfl_node *pfl_node_at(const struct pfl_call_tree *tree, size_t index)
{
    return PFL_TABLE_AT(&tree->nodes, struct pfl_node, index);
}

static inline struct pfl_bytes pfl_node_label(const struct pfl_call_tree *tree,
                                              const struct pfl_node *node)
{
    return pfl_pool_at(&tree->labels, node->key.label);
}

#endif
