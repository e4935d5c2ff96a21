/* Handing AUX traces, such as Intel PT, to their decoders. See docs/writing.md. */
#ifndef PERFLENS_EXTRACT_H
#define PERFLENS_EXTRACT_H

#include "file.h"

#include <stdio.h>

PFL_BEGIN_API

/* What a decoder must be told. What the recording does not say is zero. */
struct pfl_decoder_settings {
    uint32_t trace_type;  /* an enum pfl_trace_type */
    uint64_t sample_type; /* the fields that end each sideband record */
    struct pfl_time_conv time;

    /* For Intel PT. */
    uint32_t cpu_family, cpu_model, cpu_stepping;
    bool has_mtc_frequency;
    uint32_t mtc_frequency;
    uint64_t tsc_ctc_numerator, tsc_ctc_denominator; /* CPUID leaf 0x15: EBX and EAX */
    uint64_t nominal_frequency;                      /* the highest non-turbo ratio */
    uint64_t kernel_start;                           /* if the kernel was traced */

    uint64_t room_to_grow[8];
};

/* Opens a new file of this name for writing, or returns NULL and sets errno. */
typedef FILE *pfl_file_maker(void *context, const char *name);

/* Writes, into files that it gets from `make_file` and closes:
 *
 *     aux-cpuN.bin, aux-threadN.bin                 the raw trace
 *     aux-cpuN.1.bin, aux-cpuN.2.bin, ...           its further pieces, after each gap or overlap
 *     sideband-cpuN.pevent, sideband-threadN.pevent the kernel's records but samples, by time
 *     sideband.pevent                               those of no CPU or thread
 *
 * The reader must be in time order, and unread. A damaged input is no failure: ask
 * pfl_reader_damage(). After a failure, discard the files.
 *
 * PFL_WRONG_FORMAT: there is no trace. PFL_LIMIT: there would be over 65536 files. */
int pfl_extract(struct pfl_reader *reader, pfl_file_maker *make_file, void *context,
                struct pfl_decoder_settings *settings, struct pfl_error *err);

PFL_END_API

#endif
