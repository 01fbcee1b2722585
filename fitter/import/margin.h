/* What is added to a log's lines on their way, such as the mark of the process that wrote them. */
#pragma once

#include <stdbool.h>

/* Takes off what terminals, forums and mail add: colours, quotation marks at the margin,
 * no-break spaces and drawn bars. */
char *margin_clean(char *line);

typedef struct {
    char *name; /* NULL if the line has no mark. Free with g_free */
    char *rest; /* what follows the mark */
    bool is_port;
} ProcessMark;

/* A router's "[40001] ", the journal's "llama-server[812]: " or Docker Compose's "llm-1 | ". */
ProcessMark margin_process(char *line);
/* The port of a server that a router starts in this line, or NULL. Free with g_free. */
char *margin_spawned(const char *line);
