#include "command.h"
#include "messages.h"

#define LIST_COMMAND(name) {#name, &name##_command},
static const struct {
    const char *name;
    const struct command *command;
} commands[] = {COMMANDS(LIST_COMMAND){0}};

static void show_usage(FILE *file)
{
    fputs("Usage: perflens COMMAND [OPTION...] [FILE]\n"
          "Reads, writes and captures Linux perf events, and says where the time went.\n\n",
          file);
    for (size_t i = 0; commands[i].name; i++)
        fprintf(file, "  %-9s %s\n", commands[i].name, commands[i].command->summary);
    fputs("\n`perflens COMMAND --help` lists a command's options.\n", file);
}

static int run(const char *name, int argc, char **argv)
{
    for (size_t i = 0; commands[i].name; i++) {
        if (strcmp(commands[i].name, name) != 0)
            continue;
        char title[32];
        snprintf(title, sizeof title, "perflens %s", name);
        argv[0] = title;
        return commands[i].command->run(argc, argv);
    }
    say("there is no command \"%s\"; `perflens --help` lists them", name);
    return STATUS_USAGE;
}

static bool is_one_of(const char *word, const char *plain, const char *long_form,
                      const char *short_form)
{
    return !strcmp(word, plain) || !strcmp(word, long_form) || !strcmp(word, short_form);
}

int main(int argc, char **argv)
{
    argp_err_exit_status = STATUS_USAGE;
    if (argc < 2) {
        show_usage(stderr);
        return STATUS_USAGE;
    }
    if (is_one_of(argv[1], "version", "--version", "-V"))
        printf("perflens %s\n", pfl_version());
    else if (!is_one_of(argv[1], "help", "--help", "-h"))
        return run(argv[1], argc - 1, argv + 1);
    else if (argc > 2)
        return run(argv[2], 2, (char *[]){NULL, "--help", NULL});
    else
        show_usage(stdout);
    return fflush(stdout) == 0 ? STATUS_DONE : STATUS_FAILED;
}
