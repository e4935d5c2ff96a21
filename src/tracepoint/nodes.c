/* Building trees by C's rules for types. */
#include "tracepoint/expression.h"
#include "tracepoint/types.h"

enum {
    TALLEST_TREE = 200,
};

static const struct number_type int_type = {4, true};

struct node pfl_node_constant(uint64_t value, struct number_type type)
{
    return (struct node){.kind = NODE_CONSTANT, .type = type, .value = convert(value, type)};
}

struct node pfl_node_problem(struct builder *builder, const char *problem)
{
    if (!builder->problem)
        builder->problem = problem;
    return pfl_node_constant(0, int_type);
}

static const void *keep(struct builder *builder, const void *bytes, size_t size)
{
    const void *copy = pfl_arena_copy(builder->arena, bytes, size);
    if (!copy) {
        builder->lacks_memory = true;
        pfl_node_problem(builder, "out of memory");
    }
    return copy;
}

const struct node *pfl_node_keep(struct builder *builder, struct node node)
{
    return keep(builder, &node, sizeof node);
}

static const struct node *adopt(struct builder *builder, struct node *parent, struct node child)
{
    if (child.height >= TALLEST_TREE)
        pfl_node_problem(builder, "it nests too deeply");
    else if (child.height >= parent->height)
        parent->height = (uint8_t)(child.height + 1);
    return builder->problem ? NULL : pfl_node_keep(builder, child);
}

static struct node finish(struct builder *builder, struct node node)
{
    return builder->problem ? pfl_node_problem(builder, NULL) : node;
}

static struct node as_number(struct builder *builder, struct node node)
{
    return is_number(&node) ? node : pfl_node_problem(builder, "an array is used as a number");
}

/* An array is never a null pointer. */
static struct node as_truth(struct node node)
{
    return is_number(&node) ? node : pfl_node_constant(1, int_type);
}

static struct number_type promoted(struct number_type type)
{
    return type.size < int_type.size ? int_type : type;
}

static struct number_type common_type(struct number_type a, struct number_type b)
{
    a = promoted(a);
    b = promoted(b);
    if (a.size != b.size)
        return a.size > b.size ? a : b;
    return (struct number_type){a.size, a.is_signed && b.is_signed};
}

static struct node load(const struct pfl_trace_field *field, uint64_t index)
{
    return (struct node){.kind = NODE_LOAD,
                         .type = {field->element_size, field->is_signed},
                         .field = field,
                         .value = field->offset + index * field->element_size};
}

struct node pfl_node_field(const struct pfl_trace_field *field)
{
    return field->kind == PFL_TRACE_INTEGER ? load(field, 0)
                                            : (struct node){.kind = NODE_DATA, .field = field};
}

struct node pfl_node_over(struct builder *builder, struct node parent, struct node a)
{
    parent.a = adopt(builder, &parent, as_number(builder, a));
    return finish(builder, parent);
}

struct node pfl_node_element(struct builder *builder, struct node array, struct node index)
{
    if (array.kind != NODE_DATA || array.field->kind == PFL_TRACE_BYTES)
        return pfl_node_problem(builder, "it reads what the sample does not hold");
    const struct pfl_trace_field *field = array.field;
    if (index.kind == NODE_CONSTANT && field->place == PFL_TRACE_FIXED &&
        index.value < field->size / field->element_size)
        return load(field, index.value);
    struct node element = load(field, 0);
    element.kind = NODE_ELEMENT;
    return pfl_node_over(builder, element, index);
}

struct node pfl_node_reinterpret(struct builder *builder, struct node data, struct number_type type)
{
    struct pfl_trace_field field = *data.field;
    field.kind = PFL_TRACE_ARRAY;
    field.element_size = type.size;
    field.is_signed = type.is_signed;
    data.field = keep(builder, &field, sizeof field);
    return finish(builder, data);
}

struct node pfl_node_cast(struct builder *builder, struct text name, struct node operand)
{
    uint8_t long_size = builder->tracepoint->long_size;
    struct c_type type = pfl_c_type_named(name, long_size);
    if (operand.kind == NODE_DATA && type.is_pointer) {
        type = pfl_c_type_named(text_take_until(&name, '*'), long_size);
        return type.size ? pfl_node_reinterpret(builder, operand,
                                                (struct number_type){type.size, type.is_signed})
                         : operand;
    }
    /* A typedef or enum that we do not know is taken to be wide enough. */
    if (!type.size || (type.is_pointer && !is_number(&operand)))
        return operand;
    if (text_is(name, "bool") || text_is(name, "_Bool"))
        return pfl_node_binary(builder, NODE_UNEQUAL, operand, pfl_node_constant(0, int_type));

    struct node cast = {.kind = NODE_CAST, .type = {type.size, type.is_signed}};
    if (operand.kind == NODE_CONSTANT)
        cast = pfl_node_constant(operand.value, cast.type);
    else if (operand.type.size == type.size && operand.type.is_signed == type.is_signed)
        cast = operand;
    else
        cast = pfl_node_over(builder, cast, operand);
    cast.is_pointer = type.is_pointer;
    return cast;
}

struct node pfl_node_binary(struct builder *builder, enum node_kind kind, struct node a,
                            struct node b)
{
    bool is_logical = kind == NODE_BOTH || kind == NODE_EITHER;
    a = is_logical ? as_truth(a) : as_number(builder, a);
    b = is_logical ? as_truth(b) : as_number(builder, b);
    if ((kind == NODE_ADD || kind == NODE_SUBTRACT) && (a.is_pointer || b.is_pointer))
        return pfl_node_problem(builder, "it needs the size of what a pointer points to");

    struct node node = {.kind = kind, .operands = common_type(a.type, b.type), .a = &a, .b = &b};
    if (kind == NODE_SHIFT_LEFT || kind == NODE_SHIFT_RIGHT)
        node.type = promoted(a.type);
    else
        node.type = kind >= NODE_LESS ? int_type : node.operands;

    if (a.kind == NODE_CONSTANT && b.kind == NODE_CONSTANT) {
        struct evaluation evaluation = {0};
        uint64_t value = pfl_evaluate(&node, &evaluation);
        if (!evaluation.has_failed)
            return pfl_node_constant(value, node.type);
    }
    node.a = adopt(builder, &node, a);
    node.b = adopt(builder, &node, b);
    return finish(builder, node);
}

struct node pfl_node_choice(struct builder *builder, struct node a, struct node b, struct node c)
{
    struct node node = {.kind = NODE_TEXT_CHOICE};
    if (is_number(&b) && is_number(&c))
        node = (struct node){.kind = NODE_CHOICE, .type = common_type(b.type, c.type)};
    a = as_truth(a);
    if (a.kind == NODE_CONSTANT && b.kind == NODE_CONSTANT && c.kind == NODE_CONSTANT)
        return pfl_node_constant(a.value ? b.value : c.value, node.type);
    node.b = adopt(builder, &node, b);
    node.c = adopt(builder, &node, c);
    return pfl_node_over(builder, node, a);
}
