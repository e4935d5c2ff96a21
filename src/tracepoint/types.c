#include "tracepoint/types.h"

#include "base/compiler.h"

enum {
    LONG = 0xff,
};

/* Each may also have two underscores in front. */
static const struct {
    char name[12];
    uint8_t size;
    bool is_signed;
} known_types[] = {
    {"u8", 1, false},
    {"u16", 2, false},
    {"u32", 4, false},
    {"u64", 8, false},
    {"s8", 1, true},
    {"s16", 2, true},
    {"s32", 4, true},
    {"s64", 8, true},
    {"uint8_t", 1, false},
    {"uint16_t", 2, false},
    {"uint32_t", 4, false},
    {"uint64_t", 8, false},
    {"int8_t", 1, true},
    {"int16_t", 2, true},
    {"int32_t", 4, true},
    {"int64_t", 8, true},
    {"char", 1, false},
    {"short", 2, true},
    {"bool", 1, false},
    {"_Bool", 1, false},
    {"uint", 4, false},
    {"ulong", LONG, false},
    {"size_t", LONG, false},
    {"ssize_t", LONG, true},
    {"pid_t", 4, true},
    {"uid_t", 4, false},
    {"gid_t", 4, false},
    {"dev_t", 4, false},
    {"gfp_t", 4, false},
    {"loff_t", 8, true},
    {"sector_t", 8, false},
    {"cpumask_t", LONG, false},
    {"uintptr_t", LONG, false},
};

static void apply_word(struct c_type *type, struct text word, uint8_t long_size)
{
    text_accept(&word, "__");
    for (size_t i = 0; i < PFL_COUNT(known_types); i++) {
        if (text_peek(word) == known_types[i].name[0] && text_is(word, known_types[i].name)) {
            type->size = known_types[i].size == LONG ? long_size : known_types[i].size;
            type->is_signed = known_types[i].is_signed;
            type->is_char = text_is(word, "char");
            return;
        }
    }
}

struct c_type pfl_c_type_named(struct text name, uint8_t long_size)
{
    if (memchr(name.at, '*', text_size(name)))
        return (struct c_type){.size = long_size, .is_pointer = true};

    struct c_type type = {0};
    bool says_signed = false, says_unsigned = false, says_int = false;
    size_t longs = 0;
    for (struct text word; text_size(word = text_take_word(&name));) {
        if (text_is(word, "struct") || text_is(word, "union"))
            return (struct c_type){.is_aggregate = true};
        says_signed |= text_is(word, "signed");
        says_unsigned |= text_is(word, "unsigned");
        says_int |= text_is(word, "int");
        longs += text_is(word, "long");
        apply_word(&type, word, long_size);
    }
    if (longs)
        type = (struct c_type){.size = longs > 1 ? 8 : long_size, .is_signed = true};
    else if (!type.size && (says_int || says_signed || says_unsigned))
        type = (struct c_type){.size = 4, .is_signed = true};
    if (says_signed || says_unsigned) {
        type.is_signed = says_signed;
        type.is_char = false;
    }
    return type;
}
