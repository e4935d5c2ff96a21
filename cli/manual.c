#include "describe.h"
#include "messages.h"

#include <ctype.h>

/* Writes up to the first of `ends` as roff, with `code` in bold, and returns where it stopped. */
static const char *write_text(const char *text, const char *ends)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (bool is_code = false; *text && !strchr(ends, *text); text++) {
        if (*text == '`')
            fputs((is_code = !is_code) ? "\\fB" : "\\fR", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\' || *text == '\'' || *text == '~')
            fputs(*text == '\\' ? "\\e" : *text == '~' ? "\\(ti" : "\\(aq", stdout);
        else
            putchar(*text);
    }
    return text;
}

static const char *write_line(const char *text, const char *ends)
{
    text = write_text(text, ends);
    putchar('\n');
    return text;
}

static void write_title(const char *name, const char *summary)
{
    fputs(name ? ".TH PERFLENS-" : ".TH PERFLENS", stdout);
    for (const char *at = name; at && *at; at++)
        putchar(toupper((unsigned char)*at));
    printf(" 1 \"\" \"perflens %s\"\n.nh\n.ad l\n.SH NAME\nperflens%s%s \\- ", pfl_version(),
           name ? "\\-" : "", name ? name : "");
    write_line(summary, "");
}

static void write_option(const struct argp_option *option)
{
    fputs(".TP\n", stdout);
    if (has_short_form(option))
        printf("\\fB\\-%c\\fR%s", option->key, option->name ? ", " : "");
    if (option->name) {
        fputs("\\fB\\-\\-", stdout);
        write_text(option->name, "");
        fputs("\\fR", stdout);
    }
    if (option->arg)
        printf(option->flags & OPTION_ARG_OPTIONAL ? "[=\\fI%s\\fR]" : " \\fI%s\\fR", option->arg);
    putchar('\n');
    write_line(option->doc, "");
}

/* Those of the tables that begin with a heading, or those of the others. */
static void write_options(const struct option_group groups[], bool with_headings)
{
    for (; groups->argp; groups++) {
        const struct argp_option *option = groups->argp->options;
        if (ends_options(option) || with_headings != (!option->name && !option->key))
            continue;
        for (; !ends_options(option); option++) {
            if (!option->name && !option->key) {
                fputs(".SS ", stdout);
                write_line(option->doc, ":");
            } else if (!(option->flags & OPTION_HIDDEN)) {
                write_option(option);
            }
        }
    }
}

static int write_command_page(const struct option_group groups[], void *context)
{
    const struct named_command *command = context;
    const struct argp *own = groups[0].argp;
    write_title(command->name, command->command->summary);
    fputs(".SH SYNOPSIS\n", stdout);
    for (const char *form = own->args_doc; *form; form += *form == '\n') {
        printf("%s.B perflens %s\n[OPTION...] ", form == own->args_doc ? "" : ".br\n",
               command->name);
        form = write_line(form, "\n");
    }
    fputs(".SH DESCRIPTION\n", stdout);
    const char *rest = write_line(own->doc, "\v");
    if (*rest) {
        fputs(".PP\n", stdout);
        write_line(rest + 1, "");
    }
    fputs(".SH OPTIONS\n", stdout);
    write_options(groups, false);
    write_options(groups, true);
    fputs(".SH SEE ALSO\n.BR perflens (1)\n", stdout);
    return flush_status();
}

static int write_main_page(void)
{
    write_title(NULL, PROGRAM_SUMMARY);
    fputs(".SH SYNOPSIS\n.B perflens\n" PROGRAM_ARGUMENTS "\n.SH COMMANDS\n", stdout);
    for (const struct named_command *command = commands; command->name; command++) {
        printf(".TP\n.BR perflens\\-%s (1)\n", command->name);
        write_line(command->command->summary, "");
    }
    fputs(".SH EXIT STATUS\n", stdout);
    write_line(EXIT_STATUSES, "");
    fputs(".SH SEE ALSO\n.BR perf (1)\n.PP\nThe whole manual is in\n.I share/doc/perflens\n"
          "below the folder that perflens is installed in; begin with README.md.\n",
          stdout);
    return flush_status();
}

int write_manual(const char *name)
{
    if (!name)
        return write_main_page();
    const struct named_command *command = find_command(name);
    return command ? inspect_options(command, write_command_page, (void *)command) : STATUS_USAGE;
}
