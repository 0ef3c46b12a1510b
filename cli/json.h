/* JSON values, on standard output. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

void json_print_string(const char *text);

/* With as few digits as read back exactly. */
void json_print_number(double number);

void json_print_numbers(const double *numbers, int count);

#endif
