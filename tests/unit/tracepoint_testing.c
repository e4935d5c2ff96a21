#include "tracepoint_testing.h"

#include "base/bytes.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

static const char fields[] = "name: example\nID: 42\nformat:\n"
                             "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                             "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                             "\tfield:s8 small;\toffset:8;\tsize:1;\tsigned:1;\n"
                             "\tfield:u16 flags;\toffset:10;\tsize:2;\tsigned:0;\n"
                             "\tfield:int delta;\toffset:12;\tsize:4;\tsigned:1;\n"
                             "\tfield:const char * address;\toffset:16;\tsize:8;\tsigned:0;\n"
                             "\tfield:char name[TASK_COMM_LEN];\toffset:24;\tsize:16;\tsigned:0;\n"
                             "\tfield:word_t words[3];\toffset:40;\tsize:12;\tsigned:0;\n"
                             "\tfield:__u8 ip[4];\toffset:52;\tsize:4;\tsigned:0;\n"
                             "\tfield:__data_loc char[] path;\toffset:56;\tsize:4;\tsigned:0;\n"
                             "\tfield:__rel_loc s16 list[];\toffset:60;\tsize:4;\tsigned:1;\n"
                             "\tfield:__data_loc cpumask_t mask;\toffset:64;\tsize:4;\tsigned:0;\n"
                             "\tfield:struct pair blob;\toffset:68;\tsize:4;\tsigned:0;\n"
                             "\tfield:char tail[];\toffset:128;\tsize:0;\tsigned:0;\n\n";

struct pfl_tracepoint *example_tracepoint(const char *print_format, bool foreign)
{
    char *text;
    int size = asprintf(&text, "%sprint fmt: %s\n", fields, print_format);
    assert_true(size > 0);
    struct pfl_tracepoint_options options = {sizeof options, foreign, 8};
    struct pfl_tracepoint *tracepoint =
        pfl_tracepoint_parse("test", text, (size_t)size, &options, NULL);
    free(text);
    assert_non_null(tracepoint);
    return tracepoint;
}

struct pfl_bytes example_sample(uint8_t bytes[EXAMPLE_SIZE], bool foreign)
{
    static const struct {
        size_t offset, size;
        int64_t value;
    } numbers[] = {
        {0, 2, EXAMPLE_ID},
        {4, 4, 1234},
        {8, 1, -2},
        {10, 2, 5},
        {12, 4, -70000},
        {16, 8, 0xffff0000abcd},
        {40, 4, 1},
        {44, 4, 0x200},
        {48, 4, 3},
        {56, 4, 12 << 16 | 72},
        {60, 4, 4 << 16 | 20},
        {84, 2, -1},
        {86, 2, 7},
        {64, 4, 8 << 16 | 88},
        {88, 8, 0x200000007},
    };
    memset(bytes, 0, EXAMPLE_SIZE);
    for (size_t i = 0; i < PFL_COUNT(numbers); i++)
        pfl_store(bytes + numbers[i].offset, numbers[i].size, foreign, (uint64_t)numbers[i].value);
    memcpy(bytes + 24, "bash\0junk", sizeof "bash\0junk");
    memcpy(bytes + 52, (uint8_t[]){10, 0, 0, 1}, 4);
    memcpy(bytes + 72, "/etc/passwd", sizeof "/etc/passwd");
    memcpy(bytes + 128, "end", sizeof "end");
    return (struct pfl_bytes){bytes, EXAMPLE_SIZE};
}

bool mount_tracefs(void)
{
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("tracefs", TRACEFS, "tracefs", 0, NULL);
    return access(TRACEFS "/events/header_page", R_OK) == 0;
}

struct pfl_tracepoint *read_tracepoint(const char *path)
{
    static char text[1 << 18];
    char system[256];
    assert_int_equal(sscanf(path, TRACEFS "/events/%255[^/]", system), 1);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    struct pfl_error err;
    struct pfl_tracepoint *tracepoint = pfl_tracepoint_parse(system, text, size, NULL, &err);
    if (!tracepoint)
        fail_msg("%s", err.detail);
    return tracepoint;
}
