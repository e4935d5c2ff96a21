/* Whether a file has the inode number that the kernel put into an MMAP2 record. */
#ifndef PFL_BINARY_INODES_H
#define PFL_BINARY_INODES_H

#include "binary/store.h"

bool pfl_has_recorded_inode(const char *path, const struct pfl_file_facts *facts,
                            uint64_t recorded);

#endif
