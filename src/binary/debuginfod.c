#include "binary/debuginfod.h"

#include "binary/store.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* As in <elfutils/debuginfod.h>, which the build does not need. */
typedef void *begin_function(void);
typedef int find_function(void *client, const unsigned char *id, int id_size, char **path);
typedef void end_function(void *client);

struct answer {
    struct question {
        uint8_t kind, id_size, id[64];
    } key;
    bool is_known;
    const char *path;
};

static bool start_client(struct pfl_store *store)
{
    struct pfl_debuginfod *debuginfod = &store->debuginfod;
    const char *urls = debuginfod->has_tried ? NULL : secure_getenv("DEBUGINFOD_URLS");
    debuginfod->has_tried = true;
    if (urls && urls[strspn(urls, " ")]) {
        debuginfod->library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
        if (debuginfod->library)
            debuginfod->client =
                ((begin_function *)dlsym(debuginfod->library, "debuginfod_begin"))();
        if (!debuginfod->client)
            debuginfod->problem = "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be used: "
                                  "install it to fetch debug files";
    }
    return debuginfod->client;
}

const char *pfl_debuginfod_fetch(struct pfl_store *store, struct pfl_bytes id,
                                 enum pfl_fetch_kind kind)
{
    struct pfl_debuginfod *debuginfod = &store->debuginfod;
    struct question question = {(uint8_t)kind, (uint8_t)id.size, {0}};
    if (!id.size || id.size > sizeof question.id || !start_client(store))
        return NULL;
    memcpy(question.id, id.data, id.size);
    struct answer *answer = PFL_TABLE_GET(&debuginfod->answers, struct answer, &question);
    store->out_of_memory |= !answer;
    if (!answer || answer->is_known)
        return answer ? answer->path : NULL;

    find_function *find = (find_function *)dlsym(
        debuginfod->library,
        kind == PFL_FETCH_EXECUTABLE ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
    char *path;
    int fd = find(debuginfod->client, id.data, (int)id.size, &path);
    if (fd >= 0) {
        answer->path = pfl_store_format(store, "%s", path);
        free(path);
        close(fd);
    }
    answer->is_known = !store->out_of_memory;
    return answer->path;
}

void pfl_debuginfod_free(struct pfl_debuginfod *debuginfod)
{
    if (debuginfod->client)
        ((end_function *)dlsym(debuginfod->library, "debuginfod_end"))(debuginfod->client);
    if (debuginfod->library)
        dlclose(debuginfod->library);
    pfl_table_free(&debuginfod->answers);
}
