#include "process/mappings.h"

#include <stdlib.h>

enum {
    GREATEST_DEPTH = 64,
};

/* A leaf has one key. A branch has an aligned span of keys, and a child in each half of it. */
struct pfl_mappings {
    size_t users;
    uint64_t low, high;
    union {
        struct pfl_mappings *children[2];
        struct pfl_mapping mapping;
    };
};

static bool is_leaf(const struct pfl_mappings *node)
{
    return node->low == node->high;
}

static size_t half_of(const struct pfl_mappings *branch, uint64_t key)
{
    return key - branch->low > (branch->high - branch->low) / 2;
}

struct pfl_mappings *pfl_mappings_share(struct pfl_mappings *set)
{
    if (set)
        set->users++;
    return set;
}

void pfl_mappings_release(struct pfl_mappings *set)
{
    struct pfl_mappings *waiting[GREATEST_DEPTH + 1];
    waiting[0] = set;
    for (size_t count = set ? 1 : 0; count;) {
        struct pfl_mappings *node = waiting[--count];
        if (--node->users > 0)
            continue;
        if (!is_leaf(node)) {
            waiting[count++] = node->children[0];
            waiting[count++] = node->children[1];
        }
        free(node);
    }
}

const struct pfl_mapping *pfl_mappings_from(const struct pfl_mappings *set, uint64_t address)
{
    const struct pfl_mappings *node = set, *above = NULL;
    while (node) {
        if (address > node->high) {
            node = above;
            above = NULL;
        } else if (is_leaf(node)) {
            return &node->mapping;
        } else if (address <= node->children[0]->high) {
            above = node->children[1];
            node = node->children[0];
        } else {
            node = node->children[1];
        }
    }
    return NULL;
}

static struct pfl_mappings *new_node(struct pfl_mappings content)
{
    struct pfl_mappings *node = malloc(sizeof *node);
    if (node) {
        *node = content;
        node->users = 1;
    }
    return node;
}

/* Puts a branch that nobody else uses in this place. */
static bool make_private(struct pfl_mappings **place)
{
    struct pfl_mappings *shared = *place;
    if (shared->users == 1)
        return true;
    struct pfl_mappings *copy = new_node(*shared);
    if (!copy)
        return false;
    shared->users--;
    copy->children[0]->users++;
    copy->children[1]->users++;
    *place = copy;
    return true;
}

bool pfl_mappings_add(struct pfl_mappings **set, const struct pfl_mapping *mapping)
{
    uint64_t key = mapping->end - 1;
    struct pfl_mappings **place = set;
    while (*place && key >= (*place)->low && key <= (*place)->high) {
        if (!make_private(place))
            return false;
        place = &(*place)->children[half_of(*place, key)];
    }

    struct pfl_mappings *leaf =
        new_node((struct pfl_mappings){.low = key, .high = key, .mapping = *mapping});
    if (!*place) {
        *place = leaf;
        return leaf;
    }
    if (!leaf)
        return false;
    uint64_t span = UINT64_MAX >> __builtin_clzll(key ^ (*place)->high);
    bool is_above = key > (*place)->high;
    struct pfl_mappings *branch = new_node((struct pfl_mappings){
        .low = key & ~span,
        .high = key | span,
        .children = {is_above ? *place : leaf, is_above ? leaf : *place},
    });
    if (branch)
        *place = branch;
    else
        free(leaf);
    return branch;
}

/* Whether all that a node holds is from `key`, which it has, up to `limit`. */
static bool goes_whole(const struct pfl_mappings *node, uint64_t key, uint64_t limit)
{
    if (is_leaf(node))
        return true;
    return node->high < limit && pfl_mappings_from(node, 0)->end > key;
}

bool pfl_mappings_remove(struct pfl_mappings **set, uint64_t end, uint64_t limit)
{
    struct pfl_mappings **place = set, *sibling = NULL;
    while (!goes_whole(*place, end - 1, limit)) {
        size_t half = half_of(*place, end - 1);
        if (goes_whole((*place)->children[half], end - 1, limit)) {
            sibling = pfl_mappings_share((*place)->children[!half]);
            break;
        }
        if (!make_private(place))
            return false;
        place = &(*place)->children[half];
    }
    pfl_mappings_release(*place);
    *place = sibling;
    return true;
}
