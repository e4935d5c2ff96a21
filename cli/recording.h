/* Making a recording: for record, and for the commands that record what they show.
 *
 *   parse_arguments(argc, argv, ARGP_IN_ORDER,
 *                   ... {&recording_options, &recording}, {&live_options, &recording.live} ...);
 *   int status = recording_make(&recording, path);
 *   ... if that is STATUS_DONE, the file is whole ...
 *   return recording_finish(&recording, status);
 */
#ifndef CLI_RECORDING_H
#define CLI_RECORDING_H

#include "live.h"

/* Zero it before parsing. */
struct recording {
    struct live live;
    struct pfl_recorder_options options;
    bool is_scratch; /* the caller reads the file and drops it, so there is no closing line */
    struct pfl_recorder_totals totals; /* once it is made */
};

/* -F, -c, -g, --call-graph and the rest of what is to be recorded. */
extern const struct argp recording_options;

/* Records into `path`, or into standard output for "-". What was at that path becomes PATH.old,
 * unless it is empty. The command has ended when this returns. Says what failed, and returns an
 * exit status that is not the command's. */
int recording_make(struct recording *recording, const char *path);

/* Frees everything. Returns `status`, or the command's own if that is STATUS_DONE. */
int recording_finish(struct recording *recording, int status);

#endif
