/* options.c: the options, their defaults and their bounds. */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "console/options.h"

#define COMMAND "console"
#define REFUSE(...) exit(ds_usage_error(COMMAND, __VA_ARGS__))

#define HOUR_S 3600

static const ConsoleOptions defaults = {
    .server.address = {"127.0.0.1", "8080"},
    .server.session_lifetime_s = 12 * HOUR_S,
    .server.client_timeout_s = 75, /* a load balancer drops an idle connection after 60 s, and must be first to */
    .server.read_timeout_s = 30,
    .connections = 24,
};

enum
{
    OPTION_HELP = CHAR_MAX + 1,
    OPTION_VERSION,
    OPTION_LISTEN,
    OPTION_KEY_FILE,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_SESSION_LIFETIME,
    OPTION_CLIENT_TIMEOUT,
    OPTION_READ_TIMEOUT,
    OPTION_CONNECTIONS,
};

static const struct option known[] = {
    {"dbname", required_argument, NULL, 'd'},
    {"host", required_argument, NULL, 'h'},
    {"port", required_argument, NULL, 'p'},
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"listen", required_argument, NULL, OPTION_LISTEN},
    {"key-file", required_argument, NULL, OPTION_KEY_FILE},
    {"tls-cert", required_argument, NULL, OPTION_TLS_CERT},
    {"tls-key", required_argument, NULL, OPTION_TLS_KEY},
    {"session-lifetime", required_argument, NULL, OPTION_SESSION_LIFETIME},
    {"client-timeout", required_argument, NULL, OPTION_CLIENT_TIMEOUT},
    {"read-timeout", required_argument, NULL, OPTION_READ_TIMEOUT},
    {"connections", required_argument, NULL, OPTION_CONNECTIONS},
    {0},
};

static void
print_help(void)
{
    printf("Usage: dsched console [--listen HOST:PORT] [--key-file FILE] [--tls-cert FILE --tls-key FILE]\n\n"
           "Serves the web pages, the HTTP API and /metrics, and prints its address.\n"
           "Visitors log in with a PostgreSQL role and its password.\n\n"
           "  --listen HOST:PORT          default %s:%s; port 0 picks a free one\n"
           "  --key-file FILE             a secret of 32 characters or more that seals cookies, so that\n"
           "                              logins outlive a restart and hold on every console that has it\n"
           "  --tls-cert FILE             the certificate and its chain, in PEM\n"
           "  --tls-key FILE              its private key, in PEM\n"
           "  --session-lifetime SECONDS  how long a login lasts (default %d)\n"
           "  --client-timeout SECONDS    how long a client may idle, or take over a request (default %d)\n"
           "  --read-timeout SECONDS      how long the query of a GET may take (default %d)\n"
           "  --connections N             to the database at once, a quarter for any one role (default %d)\n\n"
           "It finds the database as psql does, with the PG* variables, but has no login of its own:\n"
           "  -d, --dbname NAME           a database, a connection string or a URI\n"
           "  -h, --host HOST             the server's host, or the directory of its socket\n"
           "  -p, --port PORT             the server's port\n",
           defaults.server.address.host, defaults.server.address.port, defaults.server.session_lifetime_s,
           defaults.server.client_timeout_s, defaults.server.read_timeout_s, defaults.connections);
}

static int
read_number(const char *name, int minimum, int maximum)
{
    char *end;
    long long value = strtoll(optarg, &end, 10);

    if (*end != '\0' || value < minimum || value > maximum)
        REFUSE("%s must be a whole number from %d to %d, not \"%s\"", name, minimum, maximum, optarg);
    return (int) value;
}

static void
take_option(int option, ConsoleOptions *options)
{
    switch (option)
    {
        case 'd':
            options->dbname = optarg;
            break;
        case 'h':
            options->host = optarg;
            break;
        case 'p':
            options->port = optarg;
            break;
        case OPTION_LISTEN:
            if (!ds_parse_address_or_any_port(optarg, &options->server.address))
                REFUSE("--listen must be HOST:PORT, such as 127.0.0.1:8080 or [::]:8080, not \"%s\"", optarg);
            break;
        case OPTION_KEY_FILE:
            options->key_path = optarg;
            break;
        case OPTION_TLS_CERT:
            options->server.tls_certificate_path = optarg;
            break;
        case OPTION_TLS_KEY:
            options->server.tls_key_path = optarg;
            break;
        case OPTION_SESSION_LIFETIME:
            options->server.session_lifetime_s = read_number("--session-lifetime", 1, 365 * 24 * HOUR_S);
            break;
        case OPTION_CLIENT_TIMEOUT:
            options->server.client_timeout_s = read_number("--client-timeout", 1, HOUR_S);
            break;
        case OPTION_READ_TIMEOUT:
            options->server.read_timeout_s = read_number("--read-timeout", 1, HOUR_S);
            break;
        case OPTION_CONNECTIONS:
            options->connections = read_number("--connections", 4, 400);
            break;
        case OPTION_VERSION:
            printf("dsched %s\n", DS_VERSION);
            exit(EXIT_SUCCESS);
        default:
            print_help();
            exit(EXIT_SUCCESS);
    }
}

ConsoleOptions
ds_read_options(int argc, char **argv)
{
    ConsoleOptions options = defaults;
    int option;

    while ((option = getopt_long(argc, argv, ":d:h:p:", known, NULL)) != -1)
    {
        if (option == ':')
            REFUSE("%s needs a value", argv[optind - 1]);
        if (option == '?' && optopt > 0 && optopt <= CHAR_MAX)
            REFUSE("unknown option \"-%c\"", optopt);
        if (option == '?')
            REFUSE("unknown option \"%s\"", argv[optind - 1]);
        take_option(option, &options);
    }
    if (optind < argc)
        REFUSE("unexpected argument \"%s\"", argv[optind]);
    if ((options.server.tls_certificate_path == NULL) != (options.server.tls_key_path == NULL))
        REFUSE("--tls-cert and --tls-key go together");
    return options;
}
