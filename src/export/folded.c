/* Folded stacks: the call tree, written depth first. */
#include "base/error.h"
#include "export/call_tree.h"

#include <perflens/export.h>

static void grow_tree(struct pfl_call_tree *tree, enum pfl_measure measure)
{
    const struct pfl_profile *profile = tree->profile;
    for (size_t i = 0; i < profile->rows.count && !tree->out_of_memory; i++) {
        const struct pfl_profile_row *row = pfl_row_at(profile, i);
        if (row->event != profile->chosen_event)
            continue;
        uint32_t index = pfl_call_tree_add(tree, row);
        pfl_node_at(tree, index)->weight += measure == PFL_BY_SAMPLES ? row->samples : row->period;
        pfl_node_at(tree, index)->has_samples = true;
    }
}

static bool write_tree(const struct pfl_call_tree *tree, struct pfl_buffer *out)
{
    struct pfl_buffer line = {0};
    for (uint32_t at = pfl_node_at(tree, 0)->first_child; at && !line.os_errno;) {
        const struct pfl_node *node = pfl_node_at(tree, at);
        struct pfl_bytes label = pfl_node_label(tree, node);
        pfl_buffer_add(&line, label.data, label.size);
        if (node->has_samples) {
            pfl_buffer_add(out, line.bytes, line.size);
            pfl_buffer_char(out, ' ');
            pfl_buffer_decimal(out, node->weight);
            pfl_buffer_char(out, '\n');
        }
        pfl_buffer_char(&line, ';');
        for (at = node->first_child; !at && node != pfl_node_at(tree, 0);) {
            line.size -= PFL_MIN(line.size, pfl_node_label(tree, node).size + 1);
            at = node->next_sibling;
            node = pfl_node_at(tree, node->key.parent);
        }
    }
    return pfl_buffer_close(&line, NULL) == 0;
}

int pfl_write_folded(FILE *file, const struct pfl_profile *profile, enum pfl_measure measure,
                     struct pfl_error *err)
{
    struct pfl_buffer out = {.file = file};
    struct pfl_call_tree tree;
    pfl_call_tree_init(&tree, profile);
    grow_tree(&tree, measure);
    bool succeeded = pfl_call_tree_link(&tree) && write_tree(&tree, &out);
    pfl_call_tree_deinit(&tree);
    int status = pfl_buffer_close(&out, err);
    return succeeded ? status : pfl_fail_memory(err);
}
