#include "export/figures.h"

#include "profile/folded.h"

#include <math.h>

static struct pfl_figure figure_of(double value, unsigned decimals, bool is_signed,
                                   const char *suffix)
{
    static const double scales[] = {1, 10, 100, 1000};
    double scale = scales[decimals], scaled = round(fabs(value) * scale);
    const char *sign = value < 0 && scaled > 0 ? "-" : is_signed ? "+" : "";
    struct pfl_figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.0f%s%.*d%s", sign, floor(scaled / scale),
             decimals ? "." : "", (int)decimals, (int)fmod(scaled, scale), suffix);
    return figure;
}

struct pfl_figure pfl_fixed_figure(double value, unsigned decimals, bool is_signed)
{
    return figure_of(value, decimals, is_signed, "");
}

struct pfl_figure pfl_share_figure(double share, bool is_signed)
{
    return figure_of(100 * share, 2, is_signed, "%");
}

struct pfl_figure pfl_weight_figure(double weight, const char *unit, bool is_signed)
{
    static const char *const times[] = {" ns", " us", " ms", " s", NULL};
    static const char *const counts[] = {"", " k", " M", " G", " T", " P", " E", NULL};
    bool is_time = strcmp(unit, "ns") == 0;
    if (strcmp(unit, PFL_FOLDED_MILLIONTHS) == 0)
        weight /= FOLDED_MILLION;
    if (weight == 0 || (!is_time && fabs(weight) < 1e6))
        return figure_of(weight, weight == floor(weight) ? 0 : 3, is_signed, "");
    const char *const *suffix = is_time ? times : counts;
    for (; fabs(weight) >= 999.5 && suffix[1]; suffix++)
        weight /= 1000;
    unsigned decimals = fabs(weight) >= 99.95 || suffix == times ? 0
                        : fabs(weight) >= 9.995                  ? 1
                                                                 : 2;
    return figure_of(weight, decimals, is_signed, *suffix);
}
