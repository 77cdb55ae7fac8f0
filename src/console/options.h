/* options.h: the console's command line. */
#ifndef DS_CONSOLE_OPTIONS_H
#define DS_CONSOLE_OPTIONS_H

#include "console/http/server.h"

typedef struct ConsoleOptions
{
    ServerOptions server;
    const char *key_path;
    const char *dbname;
    const char *host;
    const char *port;
    int connections;
} ConsoleOptions;

/* argv[0] is the command's name.  Ends the program after --help, or if the line is wrong. */
extern ConsoleOptions ds_read_options(int argc, char **argv);

#endif
