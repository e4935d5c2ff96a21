/* Rewriting: embedding symbols, and telling what could not be had. */
#include "recording/rewriter.h"

#include <inttypes.h>

int pfl_rewriter_begin_embedding(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    if (rewriter->options.format == PFL_PIPE_FORMAT)
        return pfl_fail(err, PFL_INVALID, "symbols cannot be embedded in the pipe format");
    rewriter->embedder =
        (struct pfl_embedder){&rewriter->resolver, .unwinds = true, .notes_places = true};
    return pfl_resolver_init(&rewriter->resolver, rewriter->reader, rewriter->selector->history,
                             rewriter->options.names, err);
}

/* These stacks could have been unwound elsewhere, but no longer from the output. */
static void tell_lost_stacks(const struct pfl_rewriter *rewriter)
{
    const uint64_t *stacks = rewriter->embedder.stacks;
    if (stacks[PFL_STACK_BINARY_MISSING])
        pfl_rewriter_notice(rewriter,
                            "%" PRIu64 " of the stacks end in a missing binary, and their copies "
                            "are dropped; keep the input, or try --symfs",
                            stacks[PFL_STACK_BINARY_MISSING]);
    if (stacks[PFL_STACK_NOT_UNWOUND])
        pfl_rewriter_notice(rewriter,
                            "%" PRIu64 " of the stacks are of an architecture that is not unwound, "
                            "and their copies are dropped; keep the input",
                            stacks[PFL_STACK_NOT_UNWOUND]);
}

int pfl_rewriter_end_embedding(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    const struct pfl_feature *old =
        pfl_reader_feature(rewriter->reader, PFL_FEATURE_EMBEDDED_SYMBOLS);
    const struct pfl_embedded_symbols *symbols = pfl_reader_embedded_symbols(rewriter->reader);
    if (old && (!symbols || symbols->version > PFL_EMBEDDED_VERSION))
        pfl_rewriter_notice(rewriter, "replaced the header feature %d, which could not be read",
                            PFL_FEATURE_EMBEDDED_SYMBOLS);
    int status = pfl_embedder_finish(&rewriter->embedder, rewriter->writer, err);
    if (status == 0) {
        pfl_embedder_tell_problems(&rewriter->embedder, true, rewriter->options.notice,
                                   rewriter->options.context);
        tell_lost_stacks(rewriter);
    }
    return status;
}
