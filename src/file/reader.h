/* The reader, as its own parts and the layers above see it. */
#ifndef PFL_FILE_READER_H
#define PFL_FILE_READER_H

#include "file/ending.h"
#include "file/input.h"
#include "file/metadata.h"
#include "stream/stream.h"

#include <perflens/file.h>

struct pfl_reader {
    struct pfl_stream stream;
    struct pfl_reader_options options;
    struct pfl_container container;
    struct pfl_metadata metadata;
    struct pfl_supply supply;
    PFL_VECTOR(int) own_fds;
    uint64_t data_offset, data_size; /* as the header of a file gives them */
    uint64_t preamble_end; /* the records before this offset were absorbed when it was opened */
    struct pfl_ending ending;
};

/* A reader with no input yet. */
struct pfl_reader *pfl_reader_new(const struct pfl_reader_options *options, struct pfl_error *err);

/* Has the reader close the descriptor in the end, or at once if this fails. */
int pfl_reader_own_fd(struct pfl_reader *reader, int fd, struct pfl_error *err);

/* Describes a descriptor from its present position, and counts it into the container. */
int pfl_reader_add_medium(struct pfl_reader *reader, int fd, struct pfl_medium *medium,
                          struct pfl_error *err);

/* Adds the records of `input` as a source: see struct pfl_lane_spec. */
int pfl_reader_add_lane(struct pfl_reader *reader, struct pfl_input *input, const char *name,
                        uint64_t promised_end, struct pfl_error *err);

#endif
