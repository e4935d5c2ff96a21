/* The build ids of what a recording maps, for its BUILD_ID feature. A zeroed set is empty. */
#ifndef PFL_RECORDING_FILE_IDS_H
#define PFL_RECORDING_FILE_IDS_H

#include "base/pool.h"

#include <perflens/writer.h>

struct pfl_file_ids {
    struct pfl_pool paths;
    struct pfl_table by_path, by_inode;
};

/* These two are false when memory runs out. */

/* For a mapping that names its file by inode: reads the file's id, if the file is still there.
 * Otherwise the id is left empty. */
bool pfl_file_ids_identify(struct pfl_file_ids *ids, const struct pfl_mmap *mmap,
                           struct pfl_build_id *id);
/* `id` may be empty. A path that stands for several builds gets no entry in the feature. */
bool pfl_file_ids_note(struct pfl_file_ids *ids, enum pfl_cpumode mode, const char *path,
                       const struct pfl_build_id *id);

int pfl_file_ids_write(const struct pfl_file_ids *ids, struct pfl_writer *writer,
                       struct pfl_error *err);
void pfl_file_ids_free(struct pfl_file_ids *ids);

#endif
