#include "binary/demangle.h"

#include "base/buffer.h"
#include "base/bytes.h"

#include <libiberty/demangle.h>

#include <setjmp.h>
#include <stdlib.h>

enum {
    MOST_SCOPE_COPIES = 16 << 10,
    MOST_SEARCHED_NODES = 16 << 20,
};

struct output {
    pfl_name_sink *sink;
    void *context;
    size_t size;
    bool is_rust;
    jmp_buf too_long;
};

static bool is_ascii(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] & 0x80)
            return false;
    return true;
}

/* A jump is the only way to stop a demangler. It leaks nothing, except while the Rust one prints a
 * Unicode identifier, which it holds on the heap. */
static void emit(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    output->size += size;
    if (output->size <= PFL_LONGEST_DEMANGLED_NAME)
        output->sink(piece, size, output->context);
    else if (!output->is_rust || is_ascii(piece, size))
        longjmp(output->too_long, 1);
}

static bool run_demangler(const char *name, int options, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    int done = output->is_rust ? rust_demangle_callback(name, options, emit, output)
                               : cplus_demangle_v3_callback(name, options, emit, output);
    return done && output->size <= PFL_LONGEST_DEMANGLED_NAME;
}

static void discard(const char *piece, size_t size, void *context)
{
    (void)piece, (void)size, (void)context;
}

/* "FG" or "DG" and a number bind that many lifetimes, and the Rust demangler counts through them
 * even in the parts that it does not print. No real number has two digits, but identifiers may
 * look so. Spoiling the "G" tells them apart: only a binder makes the name invalid. */
static bool binders_are_small(const char *name)
{
    char spoiled[PFL_LONGEST_MANGLED_NAME + 1];
    bool is_spoiled = false;
    memcpy(spoiled, name, strlen(name) + 1);
    for (char *at = spoiled; (at = strchr(at + 1, 'G'));) {
        if ((at[-1] == 'F' || at[-1] == 'D') && strcspn(at + 1, "_") >= 2) {
            *at = 'Z';
            is_spoiled = true;
        }
    }
    struct output nowhere = {.sink = discard, .is_rust = true};
    return !is_spoiled || run_demangler(spoiled, DMGL_NO_OPTS, &nowhere);
}

/* The C++ printer puts an array on the stack that grows with the number of templates times the
 * number of references to template parameters. This overestimates both. */
static bool scopes_fit_the_stack(const char *name)
{
    size_t templates = 0, references = 0;
    for (const char *at = name; *at; at++) {
        templates += at[0] == 'I';
        references += (at[0] == 'R' || at[0] == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return templates * references <= MOST_SCOPE_COPIES;
}

struct tree_walk {
    uintptr_t nodes, nodes_size; /* where the nodes lie */
    size_t visits;
};

/* NOLINTNEXTLINE(misc-no-recursion): the length of the name bounds the depth. */
static void visit(struct tree_walk *walk, const struct demangle_component *node)
{
    /* What lies outside is NULL, or the contents of a kind of leaf that is not listed below. */
    if ((uintptr_t)node - walk->nodes >= walk->nodes_size || ++walk->visits > MOST_SEARCHED_NODES)
        return;
    switch (node->type) {
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        break;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
    case DEMANGLE_COMPONENT_LAMBDA:
        visit(walk, node->u.s_unary_num.sub);
        break;
    default:
        visit(walk, node->u.s_binary.left);
        visit(walk, node->u.s_binary.right);
    }
}

/* A substitution, such as "S_" or "S1A_", at most doubles what the name stands for. */
static bool has_few_substitutions(const char *name)
{
    size_t most_nodes = strlen(name);
    for (const char *at = name; most_nodes <= MOST_SEARCHED_NODES && (at = strchr(at, 'S')); at++)
        if (at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_')
            most_nodes *= 2;
    return most_nodes <= MOST_SEARCHED_NODES;
}

/* The C++ printer searches the whole operand of a pack expansion before it prints any of it, so
 * the limit on output does not bound that search. Counting in the tree is the second resort:
 * libiberty of 2023 builds none for some valid names with "sr". */
static bool packs_are_small(const char *name, int options)
{
    bool may_have_packs = strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ");
    if (!may_have_packs || has_few_substitutions(name))
        return true;
    void *nodes;
    const struct demangle_component *root = cplus_demangle_v3_components(name, options, &nodes);
    if (!root)
        return false;
    struct tree_walk walk = {(uintptr_t)nodes, 2 * strlen(name) * sizeof *root, 0};
    visit(&walk, root);
    free(nodes);
    return walk.visits <= MOST_SEARCHED_NODES;
}

void pfl_name_to_buffer(const char *piece, size_t size, void *buffer)
{
    pfl_buffer_add(buffer, piece, size);
}

static bool demangle(const char *name, enum pfl_name_style style, pfl_name_sink *sink,
                     void *context)
{
    if (name[1] == 'R' && !binders_are_small(name))
        return false;

    /* Rust goes first, since its legacy names are valid C++ too. It keeps its recursion limit,
     * which alone ends a cycle of back references. */
    struct output output = {.sink = sink, .context = context, .is_rust = true};
    if (run_demangler(name, DMGL_NO_OPTS, &output))
        return true;
    if (output.size)
        return false;

    int options = DMGL_NO_RECURSE_LIMIT;
    if (style == PFL_NAME_FULL)
        options |= DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    output.is_rust = false;
    return scopes_fit_the_stack(name) && packs_are_small(name, options) &&
           run_demangler(name, options, &output);
}

bool pfl_demangle(const char *name, enum pfl_name_style style, pfl_name_sink *sink, void *context)
{
    if ((!pfl_starts_with(name, "_Z") && !pfl_starts_with(name, "_R")) ||
        strlen(name) > PFL_LONGEST_MANGLED_NAME)
        return false;
    const char *suffix = strchr(name, '@');
    if (!suffix)
        return demangle(name, style, sink, context);

    /* libiberty would drop the "@plt" of a stub, or give up. */
    char stem[PFL_LONGEST_MANGLED_NAME];
    *(char *)mempcpy(stem, name, (size_t)(suffix - name)) = '\0';
    if (!demangle(stem, style, sink, context))
        return false;
    sink(suffix, strlen(suffix), context);
    return true;
}
