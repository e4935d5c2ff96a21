#include "tracepoint/pointers.h"

#include "tracepoint/bitmap.h"

/* Linux's numbers, which are the same on all of its architectures. */
enum {
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 10,
};

static bool has(const struct pointee *pointee, char modifier)
{
    return memchr(pointee->extension.at + 1, modifier, text_size(pointee->extension) - 1);
}

static bool is_padded(const struct pointee *pointee)
{
    return *pointee->extension.at == 'i';
}

static unsigned network_u16(const uint8_t *bytes)
{
    return (unsigned)bytes[0] << 8 | bytes[1];
}

static bool print_mac(struct line *line, const struct pointee *pointee)
{
    const char *separator = has(pointee, 'F') ? "-" : ":";
    if (*pointee->extension.at == 'm')
        separator = "";
    for (size_t i = 0; i < 6 && pointee->data.size >= 6; i++)
        pfl_line_hex(line, i ? separator : "", pointee->data.data[has(pointee, 'R') ? 5 - i : i],
                     2);
    return pointee->data.size >= 6;
}

static void add_ipv4(struct line *line, const uint8_t *address, const struct pointee *pointee)
{
    bool is_reversed = has(pointee, 'l') ||
                       (has(pointee, 'h') && pointee->tracepoint->byte_order == PFL_LITTLE_ENDIAN);
    char text[4 * NUMBER_ROOM], *at = text;
    for (size_t i = 0; i < 4; i++) {
        at = put_decimal(at, address[is_reversed ? 3 - i : i], is_padded(pointee) ? 3 : 1);
        *at++ = '.';
    }
    line_text(line, (struct text){text, at - 1});
}

/* RFC 5952, with the last 4 bytes as IPv4 in mapped and ISATAP addresses. */
static void add_short_ipv6(struct line *line, const uint8_t *address, const struct pointee *pointee)
{
    bool has_ipv4 =
        (pfl_all_zero(address, 10) && network_u16(address + 10) == 0xffff) ||
        ((address[8] | 2) == 2 && address[9] == 0 && network_u16(address + 10) == 0x5efe);
    size_t groups = has_ipv4 ? 6 : 8, gap = groups, gap_size = 1;
    for (size_t i = 0, run = 0; i < groups; i++) {
        run = network_u16(address + 2 * i) ? 0 : run + 1;
        if (run > gap_size) {
            gap = i + 1 - run;
            gap_size = run;
        }
    }
    const char *separator = "";
    for (size_t i = 0; i < groups; i += i == gap ? gap_size : 1) {
        if (i == gap)
            line_string(line, "::");
        else
            pfl_line_hex(line, separator, network_u16(address + 2 * i), 1);
        separator = i == gap ? "" : ":";
    }
    if (has_ipv4) {
        line_string(line, separator);
        add_ipv4(line, address + 12, pointee);
    }
}

static void add_ipv6(struct line *line, const uint8_t *address, const struct pointee *pointee)
{
    if (has(pointee, 'c') && !is_padded(pointee)) {
        add_short_ipv6(line, address, pointee);
        return;
    }
    for (size_t i = 0; i < 16; i += 2)
        pfl_line_hex(line, i && !is_padded(pointee) ? ":" : "", network_u16(address + i), 4);
}

static bool print_socket_address(struct line *line, const struct pointee *pointee)
{
    const uint8_t *data = pointee->data.data;
    size_t size = pointee->data.size;
    bool swap = pointee->tracepoint->byte_order != PFL_NATIVE_ENDIAN, has_port = has(pointee, 'p');
    uint64_t family = size >= 2 ? pfl_load(data, 2, swap) : 0;
    if (family == FAMILY_IPV4 && size >= 8) {
        add_ipv4(line, data + 4, pointee);
    } else if (family == FAMILY_IPV6 && size >= 24) {
        line_string(line, has_port ? "[" : "");
        add_ipv6(line, data + 8, pointee);
        line_string(line, has_port ? "]" : "");
    } else {
        /* Events leave an address zeroed when there is none, and perf prints nothing for it. */
        return family != FAMILY_IPV4 && family != FAMILY_IPV6;
    }
    if (has_port) {
        line_char(line, ':');
        pfl_line_decimal(line, network_u16(data + 2));
    }
    return true;
}

static bool print_ip(struct line *line, const struct pointee *pointee)
{
    if (has(pointee, 'S'))
        return print_socket_address(line, pointee);
    if (has(pointee, '4') && pointee->data.size >= 4)
        add_ipv4(line, pointee->data.data, pointee);
    else if (has(pointee, '6') && pointee->data.size >= 16)
        add_ipv6(line, pointee->data.data, pointee);
    else
        return false;
    return true;
}

static bool print_uuid(struct line *line, const struct pointee *pointee)
{
    static const uint8_t little_endian[8] = {3, 2, 1, 0, 5, 4, 7, 6};
    bool is_little = has(pointee, 'l') || has(pointee, 'L');
    struct conversion byte = {.letter = has(pointee, 'B') || has(pointee, 'L') ? 'X' : 'x',
                              .precision = 2};
    for (size_t i = 0; i < 16 && pointee->data.size >= 16; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            line_char(line, '-');
        pfl_line_number(line, &byte, pointee->data.data[is_little && i < 8 ? little_endian[i] : i]);
    }
    return pointee->data.size >= 16;
}

static bool print_buffer(struct line *line, const struct pointee *pointee)
{
    const char *separator = has(pointee, 'C') ? ":" : has(pointee, 'D') ? "-" : " ";
    size_t count = PFL_MIN(pointee->width, pointee->data.size);
    for (size_t i = 0; i < count && line_room(line); i++)
        pfl_line_hex(line, i && !has(pointee, 'N') ? separator : "", pointee->data.data[i], 2);
    return true;
}

static void add_bit_ranges(struct line *line, const struct pointee *pointee, size_t bits)
{
    const char *separator = "";
    for (size_t bit = 0; bit < bits; bit++) {
        if (!bitmap_has(pointee->tracepoint, pointee->data, bit))
            continue;
        size_t first = bit;
        while (bit + 1 < bits && bitmap_has(pointee->tracepoint, pointee->data, bit + 1))
            bit++;
        line_string(line, separator);
        pfl_line_decimal(line, first);
        if (bit > first) {
            line_char(line, '-');
            pfl_line_decimal(line, bit);
        }
        separator = ",";
    }
}

static bool print_bitmap(struct line *line, const struct pointee *pointee)
{
    size_t bits = PFL_MIN(pointee->width, 8 * pointee->data.size);
    if (has(pointee, 'l')) {
        add_bit_ranges(line, pointee, bits);
        return true;
    }
    for (size_t end = bits; end && line_room(line);) {
        size_t start = (end - 1) / 32 * 32;
        uint64_t word = 0;
        for (size_t bit = end; bit-- > start;)
            word = word << 1 | bitmap_has(pointee->tracepoint, pointee->data, bit);
        pfl_line_hex(line, end == bits ? "" : ",", word, (int)(end - start + 3) / 4);
        end = start;
    }
    return true;
}

pointee_printer *pfl_pointee_printer(struct text extension)
{
    switch (text_peek(extension)) {
    case 'M':
    case 'm':
        return print_mac;
    case 'I':
    case 'i':
        return print_ip;
    case 'U':
        return print_uuid;
    case 'h':
        return print_buffer;
    case 'b':
        return print_bitmap;
    default:
        return NULL;
    }
}
