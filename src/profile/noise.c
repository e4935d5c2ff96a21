/* Whether sampling could explain a change. Samples are taken to arrive independently, so that the
 * variance of a sum of their weights is estimated by the sum of the squares. A timer is steadier
 * than that, which errs on the side of noise. The page's noise.js judges its boxes alike. */
#include "profile/comparison.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.01

/* Bonferroni's correction of a two-sided test, solved by bisection. */
double pfl_noise_limit(size_t function_count)
{
    double rate = FALSE_ALARM_RATE / (double)PFL_MAX(function_count, 1), low = 0, high = 10;
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2;
        *(erfc(middle * M_SQRT1_2) > rate ? &low : &high) = middle;
    }
    return high;
}

static double square(double value)
{
    return value * value;
}

/* Of a share, by the delta method. */
static double observed_variance(const struct pfl_amount *part, const struct pfl_amount *whole)
{
    double share = (double)part->weight / (double)whole->weight;
    return (square(1 - share) * part->squares + square(share) * (whole->squares - part->squares)) /
           square((double)whole->weight);
}

/* One over the number of equal samples that would be as exact. */
static double coarseness(const struct pfl_amount *whole)
{
    return whole->squares / square((double)whole->weight);
}

void pfl_change_judge(struct pfl_change *change, const struct pfl_change *total, double noise_limit)
{
    double before = (double)change->before.weight, all_before = (double)total->before.weight;
    double after = (double)change->after.weight, all_after = (double)total->after.weight;
    change->share_before = before / all_before;
    change->share_after = after / all_after;

    /* Each estimate is too small where one side has few samples, but never are both. */
    double pooled = (before + after) / (all_before + all_after);
    double share_variance =
        fmax(pooled * (1 - pooled) * (coarseness(&total->before) + coarseness(&total->after)),
             observed_variance(&change->before, &total->before) +
                 observed_variance(&change->after, &total->after));
    change->share_is_noise =
        square(change->share_after - change->share_before) <= square(noise_limit) * share_variance;

    /* A side with longer periods may by chance have no sample at all. */
    double longest = fmax(total->before.squares / all_before, total->after.squares / all_after);
    double weight_variance =
        fmax(change->before.squares + change->after.squares, (before + after) * longest);
    change->weight_is_noise = square(after - before) <= square(noise_limit) * weight_variance;
}
