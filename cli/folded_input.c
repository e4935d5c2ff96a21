#include "folded_input.h"

#include "messages.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* As much as a file would show, however slowly it comes. But a NUL settles that this is no text,
 * so a live recording is not held up. */
static ssize_t take_start(struct source *source, uint8_t start[EXAMINED_SIZE])
{
    size_t size = 0;
    for (bool wants_more = true; wants_more && size < EXAMINED_SIZE;) {
        ssize_t count = read_patiently(source->fd, start + size, EXAMINED_SIZE - size);
        if (count < 0)
            return -1;
        wants_more = count && !memchr(start + size, '\0', (size_t)count);
        size += (size_t)count;
    }
    source->already_read = (struct pfl_bytes){start, size};
    return (ssize_t)size;
}

int holds_folded(struct source *source, uint8_t start[EXAMINED_SIZE])
{
    struct stat file;
    if (fstat(source->fd, &file) < 0)
        return -1;
    ssize_t size = 0;
    if (S_ISREG(file.st_mode))
        size = TEMP_FAILURE_RETRY(
            pread(source->fd, start, EXAMINED_SIZE, lseek(source->fd, 0, SEEK_CUR)));
    else if (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode))
        size = take_start(source, start);
    return size < 0 ? -1 : pfl_seems_folded((struct pfl_bytes){start, (size_t)size});
}

int add_folded(struct pfl_profile *profile, const struct input *input, size_t index,
               struct source *source)
{
    const char *name = input_name(input, index);
    if (input->filter) {
        say("%s holds folded stacks, which have no events, threads or times to filter by", name);
        return STATUS_USAGE;
    }
    FILE *file = open_source(source);
    if (!file)
        return say_system_failure("read", name);
    struct pfl_error err;
    int result = pfl_profile_add_folded(profile, file, &err);
    fclose(file);
    return result < 0 ? say_failure(name, &err) : STATUS_DONE;
}

void say_folded_unit(const struct pfl_profile *profile)
{
    const struct pfl_profile_event *event;
    for (size_t i = 0; (event = pfl_profile_event(profile, i)); i++) {
        if (strcmp(event->unit, PFL_FOLDED_MILLIONTHS) == 0)
            say("the folded counts have fractions, so weights are in millionths, and the number of "
                "samples is a lower bound");
        else if (strcmp(event->unit, PFL_FOLDED_COUNTS) == 0 && event->samples != event->period)
            say("the folded counts are too large to be samples, so they are taken as weights, and "
                "the number of samples is a lower bound");
    }
}
