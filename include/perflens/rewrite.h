/* Making one recording from another: converted, filtered or mended. See docs/writing.md. */
#ifndef PERFLENS_REWRITE_H
#define PERFLENS_REWRITE_H

#include "select.h"
#include "writer.h"

PFL_BEGIN_API

struct pfl_rewrite_options {
    size_t size;
    enum pfl_format format; /* PFL_FILE_FORMAT or PFL_PIPE_FORMAT */
    int zstd_level;         /* from 1 to 22, or 0 for no compression */
    const struct pfl_filter *filter;

    /* Drops what perf 6.1 rejects, and what cannot be converted. */
    bool compatible;

    /* Is lent a sentence for each thing that is dropped or made up. */
    void (*notice)(void *context, const char *sentence);
    void *context;

    /* Makes the output self-contained: see docs/embedded-symbols.md. It needs the file format, and
     * is PFL_INVALID otherwise. `names`, which may be NULL, says where the binaries are. */
    bool embeds_symbols;
    const struct pfl_symbolizer_options *names;
};

/* Writes all of a reader's recording to `fd`, which is used as by pfl_writer_open_fd(). No record
 * may have been read yet; the reader's own order does not matter.
 *
 * Returns 0 if the output is whole. That is so even if the input is damaged: ask
 * pfl_reader_damage(). After a failure, discard the output. Besides the failures of reading, of
 * filtering and of writing, there is PFL_UNSUPPORTED, unless `compatible` is set, for bytes of
 * unknown layout in foreign byte order, and for a feature that is too large for a pipe.
 * What the output cannot hold even with `compatible` is PFL_LIMIT. */
int pfl_rewrite(struct pfl_reader *reader, int fd, const struct pfl_rewrite_options *options,
                struct pfl_error *err);

PFL_END_API

#endif
