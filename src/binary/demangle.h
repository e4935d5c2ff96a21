/* C++ and Rust names. libiberty does the work; this keeps its stack, time and output in bounds. */
#ifndef PFL_BINARY_DEMANGLE_H
#define PFL_BINARY_DEMANGLE_H

#include <perflens/binary.h>

enum {
    PFL_LONGEST_MANGLED_NAME = 8 << 10,
    PFL_LONGEST_DEMANGLED_NAME = 64 << 10,
};

typedef void pfl_name_sink(const char *piece, size_t size, void *context);

/* A sink whose context is a struct pfl_buffer. */
pfl_name_sink pfl_name_to_buffer;

/* Hands the demangled name to `sink` in pieces. False if the name is not mangled or is past a
 * limit; pieces that have arrived by then mean nothing. */
bool pfl_demangle(const char *name, enum pfl_name_style style, pfl_name_sink *sink, void *context);

#endif
