/* What the page and the picture of a flame graph share. */
#ifndef PFL_EXPORT_FLAME_H
#define PFL_EXPORT_FLAME_H

#include "profile/comparison.h"

struct pfl_flame {
    const struct pfl_profile *profile;
    const struct pfl_comparison *comparison; /* NULL, or the one whose joint profile that is */
    const char *title;
    struct pfl_buffer out;
};

/* The page's profile.js has the same order. */
enum code_kind {
    CODE_USER,
    CODE_KERNEL,
    CODE_JIT,
    CODE_UNNAMED,
    CODE_CUT,
    CODE_THREAD,
};

enum code_kind pfl_code_kind(const struct pfl_profile *profile,
                             const struct pfl_profile_frame *frame);

/* Adds a name with "…" for the long lists between its angle brackets and parentheses. */
void pfl_add_abbreviation(struct pfl_buffer *out, const char *name);

/* The parts of all frames that have no name, and of all stacks that were cut. */
double pfl_unnamed_share(const struct pfl_quality *quality);
double pfl_cut_share(const struct pfl_quality *quality);

/* These are false if memory runs out. */
bool pfl_flame_add_page(struct pfl_flame *flame);
bool pfl_flame_add_svg(struct pfl_flame *flame);

/* The files of page/ as one text, which the build makes. */
extern const unsigned char pfl_page_template[];

#endif
