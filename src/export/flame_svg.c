/* The picture: the call tree as boxes, its root at the bottom. Colours are those of the page. */
#include "base/text.h"
#include "export/call_tree.h"
#include "export/figures.h"
#include "export/flame.h"

#include <utf8proc.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    WIDTH = 1200,
    MARGIN = 16,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    HEADING_HEIGHT = 64,
    LEGEND_HEIGHT = 38,
    ROW_HEIGHT = 18,
    LABEL_PADDING = 4,
    LONGEST_TOOLTIP = 1000,
    MOST_ROWS = 1000,
};

#define CHARACTER_WIDTH 6.65
#define NARROWEST_BOX 0.3

struct colour {
    double hue, saturation, lightness;
};

static const struct {
    const char *name;
    struct colour colour;
} kinds[] = {
    [CODE_USER] = {"User", {28, 92, 72}},      [CODE_KERNEL] = {"Kernel", {212, 80, 77}},
    [CODE_JIT] = {"JIT", {150, 52, 68}},       [CODE_UNNAMED] = {"Unnamed", {30, 14, 80}},
    [CODE_CUT] = {"Truncated", {335, 70, 80}}, [CODE_THREAD] = {"Thread", {220, 14, 88}},
};

/* Where a node is drawn. */
struct box {
    double x, width;
    uint32_t depth;
};

struct picture {
    const struct pfl_flame *flame;
    struct pfl_buffer *out, name;
    struct pfl_call_tree tree;
    PFL_VECTOR(struct pfl_change) amounts; /* for each node; a lone profile is the side after */
    struct box *boxes;
    uint32_t rows;
    const char *unit;
};

/* Adds printable text, with "…" for what is wider than `room` characters. */
static void add_escaped(struct pfl_buffer *out, const char *text, size_t room)
{
    bool fits = strlen(text) <= room || pfl_name_width(text) <= room;
    for (size_t used = 0; *text;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &character);
        used += (size_t)utf8proc_charwidth(character);
        if (size <= 0 || (!fits && used >= room)) {
            pfl_buffer_string(out, "…");
            return;
        }
        if (character == '<' || character == '>' || character == '&')
            pfl_buffer_string(out, character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;");
        else if (character == 0xfffe || character == 0xffff) /* XML has no way to write them */
            pfl_buffer_char(out, '?');
        else
            pfl_buffer_add(out, text, (size_t)size);
        text += size;
    }
}

static void add_name(struct picture *picture, const char *name, size_t room)
{
    picture->name.size = 0;
    pfl_buffer_name(&picture->name, name);
    const char *text = pfl_buffer_text(&picture->name);
    add_escaped(picture->out, text ? text : "", room);
}

/* As RGB, since not every viewer knows hsl(). */
static void add_rectangle(struct pfl_buffer *out, double x, unsigned y, double width,
                          unsigned height, struct colour colour)
{
    pfl_buffer_format(out, "<rect x=\"%s\" y=\"%u\" width=\"%s\" height=\"%u\" rx=\"2\" fill=\"#",
                      pfl_fixed_figure(x, 1, false).text, y, pfl_fixed_figure(width, 1, false).text,
                      height);
    double lightness = colour.lightness / 100;
    double reach = colour.saturation / 100 * fmin(lightness, 1 - lightness);
    for (int offset = 12; offset > 0; offset -= 4) {
        double sector = fmod(offset + colour.hue / 30, 12);
        double level = lightness - reach * fmax(-1, fmin(fmin(sector - 3, 9 - sector), 1));
        pfl_buffer_format(out, "%02x", (unsigned)(255 * level + 0.5));
    }
    pfl_buffer_string(out, "\"/>");
}

/* `change` is from -1, for what is gone, to 1, for what is new. */
static struct colour colour_of_change(double change)
{
    if (change == 0)
        return kinds[CODE_THREAD].colour;
    return (struct colour){change > 0 ? 4 : 208, 85, 88 - 22 * sqrt(fabs(change))};
}

static double relative_change(const struct pfl_change *change, enum pfl_criterion criterion)
{
    bool by_weight = criterion == PFL_WEIGHT_ALONE;
    double before = by_weight ? (double)change->before.weight : change->share_before;
    double after = by_weight ? (double)change->after.weight : change->share_after;
    bool is_noise = by_weight ? change->weight_is_noise : change->share_is_noise;
    return is_noise ? 0 : (after - before) / fmax(before, after);
}

static struct colour colour_of(const struct picture *picture, size_t index)
{
    const struct pfl_flame *flame = picture->flame;
    const struct pfl_node *node = pfl_node_at(&picture->tree, index);
    if (flame->comparison)
        return colour_of_change(
            relative_change(&picture->amounts.items[index], flame->comparison->options.criterion));
    if (node->frame == PFL_NO_INDEX)
        return kinds[CODE_THREAD].colour;
    const struct pfl_profile_frame *frame = pfl_frame_at(flame->profile, node->frame);
    struct colour colour = kinds[pfl_code_kind(flame->profile, frame)].colour;
    struct pfl_bytes label = pfl_node_label(&picture->tree, node);
    uint32_t hash = pfl_hash(label.data, label.size);
    colour.hue += (double)(hash % 29) - 14;
    colour.lightness += (double)(hash / 29 % 7) - 3 + (frame->is_inlined ? 11 : 0);
    return colour;
}

static void add_amounts(struct picture *picture, const struct pfl_change *amounts)
{
    bool is_comparison = picture->flame->comparison;
    double all = (double)picture->amounts.items[0].after.weight;
    pfl_buffer_format(picture->out, "%s, %s, %" PRIu64 " samples",
                      pfl_share_figure((double)amounts->after.weight / all, false).text,
                      pfl_weight_figure((double)amounts->after.weight, picture->unit, false).text,
                      amounts->after.samples);
    if (is_comparison)
        pfl_buffer_format(
            picture->out, "; before: %s, %s", pfl_share_figure(amounts->share_before, false).text,
            pfl_weight_figure((double)amounts->before.weight, picture->unit, false).text);
}

/* The end of a name says most, so its namespaces go first. */
static const char *without_scopes(const char *name, size_t room)
{
    const char *end = name + strlen(name);
    for (size_t size; (size_t)(end - name) > room; name += size + 2) {
        size = strcspn(name, ":<( ");
        if (!size || strncmp(name + size, "::", 2) != 0 || !name[size + 2])
            break;
    }
    return name;
}

static void add_box(struct picture *picture, size_t index)
{
    struct pfl_buffer *out = picture->out;
    const struct box *box = &picture->boxes[index];
    const struct pfl_node *node = pfl_node_at(&picture->tree, index);
    const char *label = (const char *)pfl_node_label(&picture->tree, node).data;
    unsigned y = HEADING_HEIGHT + (picture->rows - 1 - box->depth) * ROW_HEIGHT;
    picture->name.size = 0;
    pfl_add_abbreviation(&picture->name, label);
    const char *abbreviation = pfl_buffer_text(&picture->name);
    if (!abbreviation)
        return;
    double room = (box->width - 2 * LABEL_PADDING) / CHARACTER_WIDTH;

    pfl_buffer_string(out, "<g><title>");
    add_escaped(out, room >= 3 ? label : abbreviation, LONGEST_TOOLTIP);
    pfl_buffer_string(out, " (");
    add_amounts(picture, &picture->amounts.items[index]);
    pfl_buffer_string(out, ")</title>");
    add_rectangle(out, box->x, y, box->width - (box->width > 3), ROW_HEIGHT - 1,
                  colour_of(picture, index));
    if (room >= 3) {
        pfl_buffer_format(out, "<text x=\"%s\" y=\"%u\">",
                          pfl_fixed_figure(box->x + LABEL_PADDING, 1, false).text, y + 12);
        add_escaped(out, without_scopes(abbreviation, (size_t)room), (size_t)room);
        pfl_buffer_string(out, "</text>");
    }
    pfl_buffer_string(out, "</g>\n");
}

static void add_heading(struct picture *picture)
{
    const struct pfl_flame *flame = picture->flame;
    const struct pfl_quality *quality = &flame->profile->quality;
    const struct pfl_profile_event *event =
        pfl_profile_event(flame->profile, flame->profile->chosen_event);
    struct pfl_buffer *out = picture->out;
    unsigned height = HEADING_HEIGHT + picture->rows * ROW_HEIGHT + LEGEND_HEIGHT;
    pfl_buffer_format(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
        "%u\" "
        "font-family=\"Menlo, Consolas, DejaVu Sans Mono, monospace\" font-size=\"11\" "
        "fill=\"#1c2128\">\n<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"#fff\"/>\n"
        "<text x=\"%d\" y=\"30\" font-size=\"17\" font-weight=\"bold\">",
        WIDTH, height, WIDTH, height, MARGIN);
    add_name(picture, flame->title, 110);
    pfl_buffer_format(out, "</text>\n<text x=\"%d\" y=\"49\" fill=\"#59636e\">", MARGIN);
    if (event) {
        add_name(picture, flame->comparison ? flame->comparison->event_name : event->name, 40);
        pfl_buffer_format(out, ": %s in %" PRIu64 " samples; ",
                          pfl_weight_figure((double)event->period, event->unit, false).text,
                          event->samples);
    } else {
        pfl_buffer_string(out, "no samples; ");
    }
    pfl_buffer_format(
        out, "%" PRIu64 " records lost; %s of frames unnamed; %s of stacks truncated%s</text>\n",
        quality->lost, pfl_share_figure(pfl_unnamed_share(quality), false).text,
        pfl_share_figure(pfl_cut_share(quality), false).text,
        quality->is_complete ? "" : "; the recording is incomplete");
}

/* Returns where the next one goes. */
static double add_key(struct picture *picture, double x, const char *name, struct colour colour)
{
    unsigned y = HEADING_HEIGHT + picture->rows * ROW_HEIGHT + 13;
    add_rectangle(picture->out, x, y, 11, 11, colour);
    pfl_buffer_format(picture->out, "<text x=\"%.0f\" y=\"%u\" fill=\"#59636e\">%s</text>\n",
                      x + 16, y + 9, name);
    return x + 34 + CHARACTER_WIDTH * (double)strlen(name);
}

static void add_legend(struct picture *picture)
{
    const struct pfl_comparison *comparison = picture->flame->comparison;
    double x = MARGIN;
    if (comparison) {
        bool by_weight = comparison->options.criterion == PFL_WEIGHT_ALONE;
        x = add_key(picture, x, by_weight ? "More weight" : "Larger share", colour_of_change(0.6));
        x = add_key(picture, x, by_weight ? "Less weight" : "Smaller share",
                    colour_of_change(-0.6));
        add_key(picture, x, "Within noise", colour_of_change(0));
        return;
    }
    for (size_t kind = 0; kind < CODE_THREAD; kind++)
        x = add_key(picture, x, kinds[kind].name, kinds[kind].colour);
    struct colour paler = kinds[CODE_USER].colour;
    paler.lightness += 11;
    add_key(picture, x, "Inlined (paler)", paler);
}

static bool add_row(struct picture *picture, size_t index)
{
    const struct pfl_flame *flame = picture->flame;
    const struct pfl_profile_row *row = pfl_row_at(flame->profile, index);
    uint32_t node = pfl_call_tree_add(&picture->tree, row);
    while (picture->amounts.count < picture->tree.nodes.count) {
        if (!PFL_VECTOR_PUSH(&picture->amounts, (struct pfl_change){0}))
            return false;
    }
    struct pfl_change *amounts = &picture->amounts.items[node];
    bool has_periods = pfl_event_at(flame->profile, row->event)->period;
    if (flame->comparison)
        pfl_change_add_row(amounts, flame->comparison, index);
    else
        pfl_amount_add(
            &amounts->after,
            &(struct pfl_amount){row->samples, has_periods ? row->period : row->samples, 0});
    return !picture->tree.out_of_memory;
}

static bool add_up(struct picture *picture)
{
    const struct pfl_flame *flame = picture->flame;
    if (picture->tree.out_of_memory || !PFL_VECTOR_PUSH(&picture->amounts, (struct pfl_change){0}))
        return false;
    for (size_t i = 0; i < flame->profile->rows.count; i++) {
        bool is_shown = flame->comparison ||
                        pfl_row_at(flame->profile, i)->event == flame->profile->chosen_event;
        if (is_shown && !add_row(picture, i))
            return false;
    }
    struct pfl_change *amounts = picture->amounts.items;
    for (size_t i = picture->amounts.count; --i > 0;) {
        struct pfl_change *parent = &amounts[pfl_node_at(&picture->tree, i)->key.parent];
        pfl_amount_add(&parent->before, &amounts[i].before);
        pfl_amount_add(&parent->after, &amounts[i].after);
    }
    for (size_t i = 0; flame->comparison && i < picture->amounts.count; i++)
        pfl_change_judge(&amounts[i], &amounts[0], flame->comparison->noise_limit);
    return pfl_call_tree_link(&picture->tree);
}

static bool is_drawn(const struct box *box)
{
    return box->width >= NARROWEST_BOX && box->depth < MOST_ROWS;
}

static bool lay_out(struct picture *picture)
{
    const struct pfl_change *amounts = picture->amounts.items;
    picture->boxes = calloc(picture->amounts.count, sizeof *picture->boxes);
    if (!picture->boxes || !amounts[0].after.weight)
        return picture->boxes;
    double scale = GRAPH_WIDTH / (double)amounts[0].after.weight;
    picture->boxes[0] = (struct box){MARGIN, GRAPH_WIDTH, 0};
    for (size_t i = 0; i < picture->amounts.count; i++) {
        struct box next = picture->boxes[i];
        if (!is_drawn(&next))
            continue;
        next.depth++;
        picture->rows = PFL_MAX(picture->rows, next.depth);
        for (uint32_t at = pfl_node_at(&picture->tree, i)->first_child; at;
             at = pfl_node_at(&picture->tree, at)->next_sibling) {
            next.width = scale * (double)amounts[at].after.weight;
            picture->boxes[at] = next;
            next.x += next.width;
        }
    }
    return true;
}

bool pfl_flame_add_svg(struct pfl_flame *flame)
{
    const struct pfl_profile_event *event =
        pfl_profile_event(flame->profile, flame->profile->chosen_event);
    struct picture picture = {.flame = flame,
                              .out = &flame->out,
                              .unit = event && event->period ? event->unit : "samples"};
    pfl_call_tree_init(&picture.tree, flame->profile);
    bool succeeded = add_up(&picture) && lay_out(&picture);
    if (succeeded) {
        add_heading(&picture);
        for (size_t i = 0; i < picture.amounts.count; i++) {
            if (is_drawn(&picture.boxes[i]))
                add_box(&picture, i);
        }
        add_legend(&picture);
        pfl_buffer_string(picture.out, "</svg>\n");
    }
    pfl_call_tree_deinit(&picture.tree);
    free(picture.amounts.items);
    free(picture.boxes);
    return pfl_buffer_close(&picture.name, NULL) == 0 && succeeded;
}
