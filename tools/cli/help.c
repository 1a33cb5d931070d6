/* The commands and options, told three ways: as help, as a man page, and as shell completion. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

enum { HELP_WIDTH = 100 };

static const char about[] = "Plans memory and generates kernels for NPU compilers, as Lua rule files say.";
static const char statuses[] =
    "0 done; 1 an input was refused or does not fit; 2 wrong usage, or rules that do not load.";

static bool has(const cli_command *command, int option) {
    return option == OPT_HELP || (command->options >> option & 1);
}

static void print_wrapped(FILE *to, const char *text) {
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_WIDTH)
            length = (size_t)((const char *)memrchr(text, ' ', HELP_WIDTH) - text);
        fprintf(to, "%.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void spell_option(char *text, size_t size, const cli_option_info *option) {
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(text, size, "%s--%s%s%s", option->letter ? letter : "", option->name, option->value ? " " : "",
             option->value ? option->value : "");
}

void cli_print_help(FILE *to, const cli_command *command) {
    if (!command) {
        fprintf(to, "Usage: npurules COMMAND [OPTION...]\n%s\n\nCommands:\n", about);
        for (command = cli_commands; command->name; command++)
            fprintf(to, "  %-11s %s\n", command->name, command->summary);
        fprintf(to,
                "\nExample:\n  %s\n\n'npurules COMMAND --help' tells more, and 'npurules --version' the version.\n"
                "Exit status: %s\n",
                cli_commands[0].example, statuses);
        return;
    }
    fprintf(to, "Usage: npurules %s %s%s[OPTION...]\n%c%s.\n", command->name, command->operands,
            command->operands[0] ? " " : "", command->summary[0] - 'a' + 'A', command->summary + 1);
    print_wrapped(to, command->details);
    fputs("\nOptions:\n", to);
    for (int option = 0; option < OPTION_COUNT; option++) {
        char spelling[64];
        spell_option(spelling, sizeof spelling, &cli_options[option]);
        if (has(command, option))
            fprintf(to, "  %-23s %s\n", spelling, cli_options[option].help);
    }
    fprintf(to, "\nExample:\n  %s\n", command->example);
}

static void print_roff(const char *before, const char *text) {
    fputs(before, stdout);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : *text == '`' ? "\\(ga" : NULL;
        fputs(escape ? escape : (char[]){*text, '\0'}, stdout);
    }
    putchar('\n');
}

int cli_manual(cli_run *run) {
    printf(".TH NPURULES 1 \"\" \"npurules %s\"\n.SH NAME\nnpurules \\- memory planning and kernel generation for NPU "
           "compilers\n.SH SYNOPSIS\n.B npurules\n.I COMMAND\n.RI [ OPTION ...]\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n",
           npr_version(), about);
    for (const cli_command *command = cli_commands; command->name; command++) {
        print_roff(".SS ", npr_format(run->setup, "%s %s", command->name, command->operands));
        print_roff("", npr_format(run->setup, "To %s. %s", command->summary, command->details));
        for (int option = 0; option < OPT_HELP; option++) {
            char spelling[64];
            spell_option(spelling, sizeof spelling, &cli_options[option]);
            if (has(command, option)) {
                print_roff(".TP\n.B ", spelling);
                print_roff("", cli_options[option].help);
            }
        }
        print_roff(".PP\nExample:\n.IP\n.EX\n", command->example);
        puts(".EE");
    }
    printf(".SH ENVIRONMENT\n.TP\n.B NPURULES_PATH\nFolders with rule files, separated by colons.\n"
           ".TP\n.B NPURULES_PYTHON\nThe Python that reads ONNX models.\n.TP\n.B CXX\nThe C++ compiler for verify.\n"
           ".SH EXIT STATUS\n%s\n.SH SEE ALSO\nThe manual in share/doc/npurules.\n",
           statuses);
    return EXIT_SUCCESS;
}

int cli_completion(cli_run *run) {
    if (strcmp(run->operands.items[0], "zsh") == 0)
        puts("autoload -U +X compinit bashcompinit && compinit && bashcompinit");
    else if (strcmp(run->operands.items[0], "bash") != 0)
        npr_fail(run->setup, NPR_MISUSE, "there is completion for bash and zsh");
    fputs("_npurules() {\n  local word=${COMP_WORDS[COMP_CWORD]} words=\n  case ${COMP_WORDS[1]} in\n", stdout);
    for (const cli_command *command = cli_commands; command->name; command++) {
        printf("    %s) words='", command->name);
        for (int option = 0; option < OPTION_COUNT; option++)
            if (has(command, option))
                printf(" --%s", cli_options[option].name);
        puts("' ;;");
    }
    fputs("  esac\n  if ((COMP_CWORD == 1)); then\n    words='--help --version", stdout);
    for (const cli_command *command = cli_commands; command->name; command++)
        printf(" %s", command->name);
    puts("'\n"
         "  elif [[ ${COMP_WORDS[COMP_CWORD-1]} == --target || ${COMP_WORDS[COMP_CWORD-1]} == -t ]]; then\n"
         "    words=$(\"${COMP_WORDS[0]}\" targets 2>/dev/null | sed -n '2,$s/^\\([[:alnum:]_.-]*\\) .*/\\1/p')\n"
         "  elif [[ $word != -* ]]; then\n"
         "    words=\n"
         "  fi\n"
         "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _npurules npurules");
    return EXIT_SUCCESS;
}
