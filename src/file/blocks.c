#include "file/blocks.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* Mappings begin at a multiple of this, so that the kernel can use its huge pages. */
    MAPPING_UNIT = 2 << 20,
};

struct mapped_block {
    struct pfl_block block;
    void *address; /* NULL for the caller's memory */
    size_t size;
};

static void recycle_buffer(struct pfl_block *block)
{
    struct pfl_buffer_block *buffer = (struct pfl_buffer_block *)block;
    if (buffer->capacity != PFL_BUFFER_SIZE) {
        buffer->supply->buffered -= buffer->capacity;
        free(buffer);
        return;
    }
    buffer->next_spare = buffer->supply->spare;
    buffer->supply->spare = buffer;
}

void pfl_supply_free(struct pfl_supply *supply)
{
    while (supply->spare) {
        struct pfl_buffer_block *next = supply->spare->next_spare;
        free(supply->spare);
        supply->spare = next;
    }
}

struct pfl_buffer_block *pfl_supply_buffer(struct pfl_supply *supply, size_t capacity)
{
    struct pfl_buffer_block *buffer = supply->spare;
    if (buffer && capacity == PFL_BUFFER_SIZE)
        supply->spare = buffer->next_spare;
    else if ((buffer = malloc(sizeof *buffer + capacity)))
        supply->buffered += capacity;
    if (buffer)
        *buffer = (struct pfl_buffer_block){{1, recycle_buffer}, supply, NULL, capacity};
    return buffer;
}

static void recycle_mapping(struct pfl_block *block)
{
    struct mapped_block *mapping = (struct mapped_block *)block;
    if (mapping->address)
        munmap(mapping->address, mapping->size);
    free(mapping);
}

int pfl_map_window(const struct pfl_medium *medium, uint64_t offset, size_t size,
                   struct pfl_window *window, struct pfl_error *err)
{
    struct mapped_block *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return pfl_fail_memory(err);
    *mapping = (struct mapped_block){.block = {1, recycle_mapping}};

    const uint8_t *at;
    if (medium->fd < 0) {
        at = medium->memory + offset;
    } else {
        size_t lead = (medium->start + offset) % MAPPING_UNIT;
        mapping->size = lead + size;
        mapping->address = mmap(NULL, mapping->size, PROT_READ, MAP_SHARED, medium->fd,
                                (off_t)(medium->start + offset - lead));
        if (mapping->address == MAP_FAILED) {
            free(mapping);
            return pfl_fail_system(err, "cannot map the file at byte %" PRIu64, offset);
        }
        at = (const uint8_t *)mapping->address + lead;
    }
    *window = (struct pfl_window){at, at + size, &mapping->block, .offset = offset};
    return 0;
}
