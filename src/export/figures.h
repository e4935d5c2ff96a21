/* Numbers for people to read, whatever the program's locale. */
#ifndef PFL_EXPORT_FIGURES_H
#define PFL_EXPORT_FIGURES_H

#include "base/buffer.h"

struct pfl_figure {
    char text[40];
};

/* With up to 3 decimals. `is_signed` puts a + before what is not negative. */
struct pfl_figure pfl_fixed_figure(double value, unsigned decimals, bool is_signed);
/* "12.34%" for 0.1234. */
struct pfl_figure pfl_share_figure(double share, bool is_signed);
/* "1.25 s" or "340 ms" for the unit ns; otherwise "9500" or "1.25 M", without the unit. */
struct pfl_figure pfl_weight_figure(double weight, const char *unit, bool is_signed);

#endif
