#include "binary/debug_files.h"

#include "binary/build_id.h"
#include "binary/debuginfod.h"
#include "binary/section.h"

#include <libdeflate.h>
#include <limits.h>
#include <stdlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
/* A link may lead to /proc/kcore, which is an ELF file of many terabytes. */
#define LARGEST_CHECKSUMMED (UINT64_C(8) << 30)

/* What a section says of another file. */
struct link {
    const char *name;
    struct pfl_bytes id;
    uint32_t crc;
};

struct hunt {
    const struct pfl_debug_places *places;
    const struct pfl_elf_file *stripped;
    struct link link;
    const struct pfl_elf_file *best;
    const char *rejected_path, *too_large_path;
};

static const struct pfl_elf_file *open_file(struct pfl_store *store, const char *path)
{
    struct pfl_file_facts facts;
    return path ? pfl_store_elf_file(store, path, &facts, NULL) : NULL;
}

static const struct pfl_elf_file *open_below(struct pfl_store *store, const char *root,
                                             const char *path)
{
    return root && path[0] == '/' ? open_file(store, pfl_store_format(store, "%s%s", root, path))
                                  : NULL;
}

const struct pfl_elf_file *pfl_debug_file_at(const struct pfl_debug_places *places,
                                             const char *path)
{
    const struct pfl_elf_file *file = open_below(places->store, places->process_root, path);
    return file ? file : open_below(places->store, places->root, path);
}

/* "FOLDER/.build-id/xx/restSUFFIX" */
static const char *path_by_id(struct pfl_store *store, const char *folder, struct pfl_bytes id,
                              const char *suffix)
{
    const char *hex = pfl_store_hex(store, id);
    return pfl_store_format(store, "%s/.build-id/%.2s/%s%s", folder, hex, hex + strnlen(hex, 2),
                            suffix);
}

/* A name made from an id proves nothing: perf links files into its cache, so writing over the
 * original changes them. */
const struct pfl_elf_file *pfl_find_cached_file(const struct pfl_debug_places *places,
                                                const struct pfl_build_id *id, const char *suffix)
{
    if (!places->cache || !id->size)
        return NULL;
    const struct pfl_elf_file *file = open_file(
        places->store, path_by_id(places->store, places->cache, pfl_build_id_bytes(id), suffix));
    return file && pfl_build_id_matches(id, file->build_id) ? file : NULL;
}

static bool is_same_id(struct pfl_bytes a, struct pfl_bytes b)
{
    return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Each of these sections has a path. In .gnu_debuglink a checksum follows, and in the others an id.
 */
static struct link read_link(struct pfl_store *store, const struct pfl_elf_file *file,
                             const char *name)
{
    struct pfl_section section;
    struct link link = {0};
    store->out_of_memory |=
        pfl_section_open(&section, file, pfl_elf_file_section(file, name)) == PFL_NO_MEMORY;
    struct pfl_cursor cursor = pfl_cursor_at(&section, 0);
    bool is_standard = strcmp(name, ".debug_sup") == 0;
    pfl_cursor_skip(&cursor, is_standard ? 3 : 0); /* version, is_supplementary */
    const char *path = pfl_cursor_string(&cursor);
    if (strcmp(name, ".gnu_debuglink") == 0) {
        pfl_cursor_skip(&cursor, -cursor.at % 4);
        link.crc = (uint32_t)pfl_cursor_number(&cursor, 4);
    } else {
        uint64_t size = is_standard ? pfl_cursor_uleb(&cursor) : cursor.end - cursor.at;
        uint8_t *id =
            pfl_cursor_load(&cursor, size) ? pfl_store_allocate(store, (size_t)size + 1) : NULL;
        if (id)
            link.id = (struct pfl_bytes){memcpy(id, section.bytes + cursor.at, (size_t)size),
                                         (size_t)size};
    }
    if (path && !cursor.has_failed)
        link.name = pfl_store_format(store, "%s", path);
    pfl_section_close(&section);
    return link;
}

static bool has_crc(const struct pfl_elf_file *file, uint32_t wanted)
{
    uint8_t block[32 << 10];
    for (uint64_t at = 0; !file->lazy->has_crc && at < file->size; at += sizeof block) {
        size_t size = (size_t)PFL_MIN(sizeof block, file->size - at);
        if (!pfl_elf_file_copy(file, block, at, size))
            return false;
        file->lazy->crc = libdeflate_crc32(at ? file->lazy->crc : 0, block, size);
    }
    file->lazy->has_crc = true;
    return file->lazy->crc == wanted;
}

/* True if the file ends the hunt. Where it `is_expected`, a wrong file is worth a warning. */
static bool consider(struct hunt *hunt, const struct pfl_elf_file *file, bool is_expected)
{
    if (!file || file == hunt->stripped)
        return false;
    struct pfl_bytes id = hunt->stripped->build_id;
    if (!id.size && file->size > LARGEST_CHECKSUMMED) {
        hunt->too_large_path = file->path;
        return false;
    }
    if (id.size ? !is_same_id(id, file->build_id) : !has_crc(file, hunt->link.crc)) {
        if (pfl_elf_file_trouble(file))
            hunt->places->store->trouble = pfl_elf_file_trouble(file);
        if (is_expected && !hunt->rejected_path)
            hunt->rejected_path = file->path;
        return false;
    }
    if (file->has_dwarf || (file->has_symtab && !hunt->best))
        hunt->best = file;
    return file->has_dwarf;
}

static bool hunt_below(struct hunt *hunt, const char *root)
{
    struct pfl_store *store = hunt->places->store;
    const char *binary = hunt->places->binary_path, *name = hunt->link.name;
    struct pfl_bytes id = hunt->stripped->build_id;
    if (id.size &&
        (consider(hunt, open_below(store, root, binary), false) ||
         consider(hunt, open_below(store, root, path_by_id(store, DEBUG_FOLDER, id, ".debug")),
                  true)))
        return true;
    if (!name)
        return false;
    const char *folder = pfl_store_folder(store, binary);
    const char *paths[] = {pfl_store_format(store, "%s/%s", folder, name),
                           pfl_store_format(store, "%s/.debug/%s", folder, name),
                           pfl_store_format(store, DEBUG_FOLDER "%s/%s", folder, name)};
    for (size_t i = 0; i < PFL_COUNT(paths); i++)
        if (strcmp(paths[i], binary) != 0 &&
            consider(hunt, open_below(store, root, paths[i]), true))
            return true;
    return false;
}

const struct pfl_elf_file *pfl_find_debug_file(const struct pfl_debug_places *places,
                                               const struct pfl_elf_file *stripped,
                                               const struct pfl_build_id *id, const char **warning)
{
    struct pfl_store *store = places->store;
    struct hunt hunt = {places, stripped, .link = read_link(store, stripped, ".gnu_debuglink")};
    if (consider(&hunt, pfl_find_cached_file(places, id, "/debug"), false) ||
        consider(&hunt, pfl_find_cached_file(places, id, "/elf"), false) ||
        hunt_below(&hunt, places->process_root) || hunt_below(&hunt, places->root) ||
        consider(
            &hunt,
            open_file(store, pfl_debuginfod_fetch(store, stripped->build_id, PFL_FETCH_DEBUG_FILE)),
            true))
        return hunt.best;
    if (hunt.too_large_path)
        *warning = pfl_store_format(store,
                                    "%s is over the limit of 8 GiB for a debug file that is known "
                                    "only by its checksum: link with --build-id",
                                    hunt.too_large_path);
    else if (hunt.rejected_path)
        *warning = pfl_store_format(
            store, "%s is the debug file of another build of %s (its %s differs), and is ignored",
            hunt.rejected_path, places->binary_path,
            stripped->build_id.size ? "build id" : "checksum");
    return stripped->has_symtab ? NULL : hunt.best;
}

static bool is_supplement(struct pfl_store *store, const struct pfl_elf_file *file,
                          struct pfl_bytes id)
{
    return file && (is_same_id(id, file->build_id) ||
                    is_same_id(id, read_link(store, file, ".debug_sup").id));
}

const struct pfl_elf_file *pfl_find_supplement(const struct pfl_debug_places *places,
                                               const struct pfl_elf_file *file, const char **name)
{
    struct pfl_store *store = places->store;
    struct link link = read_link(store, file, ".gnu_debugaltlink");
    if (!link.name)
        link = read_link(store, file, ".debug_sup");
    if (!link.name)
        return NULL;
    *name = link.name;

    /* A relative path starts where the file was made to lie, not at a link to it or in a cache. */
    char real_path[PATH_MAX];
    const char *beside_binary =
        pfl_store_join(store, pfl_store_folder(store, places->binary_path), link.name);
    const struct pfl_elf_file *found = pfl_debug_file_at(places, beside_binary);
    if (!is_supplement(store, found, link.id) && link.name[0] != '/' &&
        realpath(file->path, real_path))
        found =
            open_file(store, pfl_store_join(store, pfl_store_folder(store, real_path), link.name));
    if (!is_supplement(store, found, link.id))
        found = pfl_debug_file_at(places, path_by_id(store, DEBUG_FOLDER, link.id, ".debug"));
    if (!is_supplement(store, found, link.id))
        found = open_file(store, pfl_debuginfod_fetch(store, link.id, PFL_FETCH_DEBUG_FILE));
    return is_supplement(store, found, link.id) ? found : NULL;
}
