#include "binary/build_id.h"

#include "base/bytes.h"

#include <elf.h>

struct pfl_bytes pfl_build_id_in_notes(struct pfl_bytes notes, size_t alignment)
{
    Elf32_Nhdr header; /* the same in both classes */
    for (uint64_t at = 0; at + sizeof header <= notes.size;) {
        memcpy(&header, notes.data + at, sizeof header);
        uint64_t name = at + sizeof header;
        uint64_t contents = pfl_round_up(name + header.n_namesz, alignment);
        if (contents + header.n_descsz > notes.size)
            break;
        if (header.n_type == NT_GNU_BUILD_ID && header.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes.data + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct pfl_bytes){notes.data + contents, header.n_descsz};
        at = pfl_round_up(contents + header.n_descsz, alignment);
    }
    return (struct pfl_bytes){0};
}

struct pfl_build_id pfl_build_id_cut(struct pfl_bytes whole)
{
    struct pfl_build_id id = {.size = (uint8_t)PFL_MIN(whole.size, sizeof id.bytes)};
    if (id.size)
        memcpy(id.bytes, whole.data, id.size);
    return id;
}

bool pfl_build_id_matches(const struct pfl_build_id *recorded, struct pfl_bytes whole)
{
    struct pfl_build_id found = pfl_build_id_cut(whole);
    bool may_be_padded = recorded->size == sizeof recorded->bytes;
    return found.size && (recorded->size == found.size || may_be_padded) &&
           memcmp(recorded->bytes, found.bytes, recorded->size) == 0;
}
