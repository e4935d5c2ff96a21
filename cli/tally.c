#include "tally.h"

#include <inttypes.h>
#include <math.h>

enum {
    NAME_WIDTH = 28,
    TEXT_SIZE = 64,
};

struct metric {
    long double value;
    const char *unit; /* NULL if there is none */
};

void series_add(struct series *series, uint64_t value)
{
    long double step = (long double)value - series->mean;
    series->mean += step / (long double)++series->count;
    series->squares += step * ((long double)value - series->mean);
}

static double deviation(const struct series *series)
{
    return series->count > 1 ? sqrt((double)(series->squares / (long double)(series->count - 1)))
                             : 0;
}

/* The standard error of the mean, in percent of it: perf's "+-". */
static double spread(const struct series *series)
{
    return series->mean > 0
               ? 100 * deviation(series) / sqrt((double)series->count) / (double)series->mean
               : 0;
}

static bool is_event(const struct pfl_attr *attr, uint32_t type, uint32_t config)
{
    return attr->type == type && (uint32_t)attr->config == config;
}

/* These happen only in the kernel. Without it they read 0, which would be a wrong answer. */
static bool is_blind(const struct pfl_attr *attr)
{
    return attr->exclude_kernel && (is_event(attr, PFL_TYPE_SOFTWARE, PFL_SW_CONTEXT_SWITCHES) ||
                                    is_event(attr, PFL_TYPE_SOFTWARE, PFL_SW_CPU_MIGRATIONS) ||
                                    is_event(attr, PFL_TYPE_SOFTWARE, PFL_SW_CGROUP_SWITCHES));
}

/* A task that never ran was enabled for no time, and its zero is exact. */
void tally_add(struct tally_row *row, struct pfl_count count)
{
    row->event = count.event;
    row->is_supported = count.is_supported;
    if (!count.is_supported || is_blind(&count.event->attr) ||
        (count.time_enabled && !count.time_running && !count.is_confined))
        return;
    series_add(&row->value, count.value);
    series_add(&row->raw, count.raw);
    series_add(&row->time_enabled, count.time_enabled);
    series_add(&row->time_running, count.time_running);
}

static const char *status_of(const struct tally_row *row)
{
    return !row->is_supported ? "not supported" : row->value.count ? "counted" : "not counted";
}

static bool is_clock(const struct tally_row *row)
{
    return strcmp(pfl_attr_unit(&row->event->attr), "ns") == 0;
}

static double running_percent(const struct tally_row *row)
{
    return row->time_enabled.mean > 0
               ? (double)(100 * row->time_running.mean / row->time_enabled.mean)
               : 100;
}

/* The mean of another hardware event on the same kind of core and at the same levels, or 0. */
static long double partner(const struct tally *tally, const struct pfl_attr *attr, uint32_t config)
{
    for (size_t i = 0; i < tally->row_count; i++) {
        const struct pfl_attr *other = &tally->rows[i].event->attr;
        if (is_event(other, PFL_TYPE_HARDWARE, config) &&
            other->config >> 32 == attr->config >> 32 &&
            other->exclude_user == attr->exclude_user &&
            other->exclude_kernel == attr->exclude_kernel)
            return tally->rows[i].value.mean;
    }
    return 0;
}

static struct metric metric_of(const struct tally *tally, const struct tally_row *row)
{
    static const struct {
        uint32_t event, per, factor;
        const char *unit;
    } ratios[] = {
        {PFL_HW_INSTRUCTIONS, PFL_HW_CPU_CYCLES, 1, "insn per cycle"},
        {PFL_HW_BRANCH_MISSES, PFL_HW_BRANCH_INSTRUCTIONS, 100, "% of all branches"},
        {PFL_HW_CACHE_MISSES, PFL_HW_CACHE_REFERENCES, 100, "% of all cache refs"},
    };
    const struct pfl_attr *attr = &row->event->attr;
    long double value = row->value.mean, base;
    if (!row->value.count)
        return (struct metric){0};
    if (is_clock(row) && tally->elapsed.mean > 0)
        return (struct metric){value / tally->elapsed.mean, "CPUs utilized"};
    if (is_event(attr, PFL_TYPE_HARDWARE, PFL_HW_CPU_CYCLES) && row->time_running.mean > 0)
        return (struct metric){row->raw.mean / row->time_running.mean, "GHz"};
    for (size_t i = 0; i < sizeof ratios / sizeof *ratios; i++) {
        if (is_event(attr, PFL_TYPE_HARDWARE, ratios[i].event) &&
            (base = partner(tally, attr, ratios[i].per)) > 0)
            return (struct metric){ratios[i].factor * value / base, ratios[i].unit};
    }
    return (struct metric){0};
}

static void format_value(const struct tally_row *row, char text[TEXT_SIZE])
{
    long double scale = is_clock(row) ? 1e-6L : row->event->scale;
    if (row->value.count)
        snprintf(text, TEXT_SIZE, "%.*Lf", scale == 1 ? 0 : 2, row->value.mean * scale);
    else
        snprintf(text, TEXT_SIZE, "<%s>", status_of(row));
}

static void group_digits(const char *plain, char grouped[2 * TEXT_SIZE])
{
    for (size_t left = strspn(plain, "0123456789"); (*grouped++ = *plain++);) {
        if (left && --left && left % 3 == 0)
            *grouped++ = ',';
    }
}

static const char *unit_of(const struct tally_row *row)
{
    return is_clock(row) ? "msec" : row->event->unit;
}

static void write_text_row(FILE *file, const struct tally *tally, const struct tally_row *row)
{
    char value[TEXT_SIZE], grouped[2 * TEXT_SIZE], notes[3 * TEXT_SIZE] = "";
    format_value(row, value);
    group_digits(value, grouped);
    if (tally->time)
        fprintf(file, "%14.9f", (double)tally->time / 1e9);
    fprintf(file, "%18s %-6s ", grouped, unit_of(row));
    pfl_write_name(file, row->event->name);

    struct metric metric = metric_of(tally, row);
    int used = 0;
    if (row->value.count > 1)
        used += snprintf(notes, TEXT_SIZE, "  ( +- %5.2f%% )", spread(&row->value));
    if (row->time_running.mean < row->time_enabled.mean)
        used += snprintf(notes + used, TEXT_SIZE, "  (ran %.2f%%)", running_percent(row));
    if (metric.unit)
        snprintf(notes + used, TEXT_SIZE, "  # %8.3Lf %s", metric.value, metric.unit);
    size_t width = strlen(row->event->name);
    fprintf(file, "%*s%s\n", *notes && width < NAME_WIDTH ? NAME_WIDTH - (int)width : 0, "", notes);
}

static void write_text(FILE *file, const struct tally *tally)
{
    for (size_t i = 0; i < tally->row_count; i++)
        write_text_row(file, tally, &tally->rows[i]);
    if (tally->time)
        return;
    fprintf(file, "\n%18.9Lf seconds elapsed", tally->elapsed.mean / 1e9L);
    if (tally->elapsed.count > 1)
        fprintf(file, "%*s  ( +- %5.2f%% )  # mean of %" PRIu64 " runs", NAME_WIDTH - 8, "",
                spread(&tally->elapsed), tally->elapsed.count);
    fputc('\n', file);
}

static void write_csv_row(FILE *file, const struct tally *tally, const struct tally_row *row,
                          const char *separator)
{
    char value[TEXT_SIZE];
    format_value(row, value);
    if (tally->time)
        fprintf(file, "%.9f%s", (double)tally->time / 1e9, separator);
    fprintf(file, "%s%s%s%s", value, separator, unit_of(row), separator);
    pfl_write_name(file, row->event->name);
    if (tally->elapsed.count > 1)
        fprintf(file, "%s%.2f%%", separator, spread(&row->value));
    fprintf(file, "%s%.0Lf%s%.2f%s", separator, row->time_running.mean, separator,
            running_percent(row), separator);
    struct metric metric = metric_of(tally, row);
    if (metric.unit)
        fprintf(file, "%.3Lf", metric.value);
    fprintf(file, "%s%s\n", separator, metric.unit ? metric.unit : "");
}

static void write_json_row(FILE *file, const struct tally *tally, const struct tally_row *row)
{
    fputs("{\"name\":", file);
    pfl_write_json_name(file, row->event->name);
    fprintf(file, ",\"status\":\"%s\"", status_of(row));
    if (row->value.count)
        fprintf(file,
                ",\"count\":%.0Lf,\"raw\":%.0Lf,\"time_enabled\":%.0Lf,\"time_running\":%.0Lf",
                row->value.mean, row->raw.mean, row->time_enabled.mean, row->time_running.mean);
    if (row->value.count > 1)
        fprintf(file, ",\"stddev\":%.3f,\"spread\":%.6f", deviation(&row->value),
                spread(&row->value) / 100);
    if (is_clock(row) || *row->event->unit) {
        fputs(",\"unit\":", file);
        pfl_write_json_name(file, is_clock(row) ? "ns" : row->event->unit);
    }
    if (row->event->scale != 1)
        fprintf(file, ",\"scale\":%.17g", row->event->scale);
    struct metric metric = metric_of(tally, row);
    if (metric.unit)
        fprintf(file, ",\"metric\":%.6Lf,\"metric_unit\":\"%s\"", metric.value, metric.unit);
    fputc('}', file);
}

static void write_json(FILE *file, const struct tally *tally)
{
    fputc('{', file);
    if (tally->time)
        fprintf(file, "\"time\":%" PRId64 ",", tally->time);
    else
        fprintf(file, "\"runs\":%" PRIu64 ",", tally->elapsed.count);
    fprintf(file, "\"elapsed\":%.0Lf,", tally->elapsed.mean);
    if (tally->elapsed.count > 1)
        fprintf(file, "\"elapsed_stddev\":%.3f,", deviation(&tally->elapsed));
    fputs("\"events\":[", file);
    for (size_t i = 0; i < tally->row_count; i++) {
        fputs(i ? "," : "", file);
        write_json_row(file, tally, &tally->rows[i]);
    }
    fputs("]}\n", file);
}

void tally_write(FILE *file, const struct tally *tally, struct tally_form form)
{
    if (form.notation == PFL_JSON) {
        write_json(file, tally);
    } else if (form.separator) {
        for (size_t i = 0; i < tally->row_count; i++)
            write_csv_row(file, tally, &tally->rows[i], form.separator);
    } else {
        write_text(file, tally);
    }
}
