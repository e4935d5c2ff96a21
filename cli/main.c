#include "command.h"
#include "describe.h"
#include "messages.h"
#include "streams.h"

#include <malloc.h>
#include <signal.h>

enum {
    HEAP_STEP = 4 << 20,
};

#define LIST_COMMAND(name) {#name, &name##_command},
const struct named_command commands[] = {COMMANDS(LIST_COMMAND){0}};

static void show_usage(FILE *file)
{
    fputs("Usage: perflens " PROGRAM_ARGUMENTS "\n" PROGRAM_SUMMARY ".\n\n", file);
    for (size_t i = 0; commands[i].name; i++)
        fprintf(file, "  %-9s %s\n", commands[i].name, commands[i].command->summary);
    fputs("\n`perflens COMMAND --help` lists a command's options.\n", file);
}

const struct named_command *find_command(const char *name)
{
    for (const struct named_command *command = commands; command->name; command++)
        if (strcmp(command->name, name) == 0)
            return command;
    say("there is no command \"%s\"; `perflens --help` lists them", name);
    return NULL;
}

static int run(const char *name, int argc, char **argv)
{
    const struct named_command *command = find_command(name);
    if (!command)
        return STATUS_USAGE;
    char title[32];
    snprintf(title, sizeof title, "perflens %s", name);
    argv[0] = title;
    return command->command->run(argc, argv);
}

static bool is_one_of(const char *word, const char *plain, const char *long_form,
                      const char *short_form)
{
    return !strcmp(word, plain) || !strcmp(word, long_form) || !strcmp(word, short_form);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    if (!open_standard_streams())
        return say_system_failure("open", "the standard streams");
    argp_err_exit_status = STATUS_USAGE;
    /* Growing the heap stops every thread's page faults, so do it seldom. */
    mallopt(M_TOP_PAD, HEAP_STEP);
    /* A write past the limit on file sizes then fails like any other. Were the signal ignored
     * instead, it would stay so for the programs that we start. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    if (argc < 2) {
        show_usage(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "--man") == 0)
        return write_manual(argv[2]);
    if (strcmp(argv[1], "--complete") == 0)
        return complete(argc - 2, argv + 2);
    if (is_one_of(argv[1], "version", "--version", "-V"))
        printf("perflens %s\n", pfl_version());
    else if (!is_one_of(argv[1], "help", "--help", "-h"))
        return run(argv[1], argc - 1, argv + 1);
    else if (argc > 2)
        return run(argv[2], 2, (char *[]){NULL, "--help", NULL});
    else
        show_usage(stdout);
    return flush_status();
}
