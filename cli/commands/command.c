#include "commands/command.h"

#include "messages.h"

const command *const command_table[] = {
    &resample_command,   &sample_command, &compose_command,
    &jacobian_command,   &points_command, &gradient_command,
    &smooth_command,     &shrink_command, &convert_command,
    &preview_command,    &info_command,   &devices_command,
    &check_command,      &ants_command,   &transformix_command,
    &completion_command, &manual_command, NULL,
};

bool command_takes(const command *chosen, const option *flag)
{
    return ((chosen->groups | GROUP_COMMON) & flag->group) &&
           !chosen->leaves_out[flag - option_table];
}

const option *next_flag(const command *chosen, const option *previous)
{
    for (const option *flag = previous ? previous + 1 : option_table;
         flag < option_table + OPTION_COUNT; flag++)
        if (command_takes(chosen, flag))
            return flag;
    return NULL;
}

bool speaks_ants(const command *chosen)
{
    return chosen && (chosen->groups & GROUP_ANTS);
}

usage_line command_usage(const command *chosen)
{
    usage_line line = {""};
    append(line.text, sizeof line.text, "voxwarp %s", chosen->name);
    for (int i = 0; i < MAX_OPERANDS && chosen->operands[i]; i++)
        append(line.text, sizeof line.text, " %s", chosen->operands[i]);
    append(line.text, sizeof line.text, " [flags]");
    return line;
}
