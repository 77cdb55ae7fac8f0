/* server.c: starts and stops libmicrohttpd, and takes each request through its steps. */
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console/common/support.h"
#include "console/http/deadlines.h"
#include "console/http/dispatch.h"
#include "console/http/listener.h"
#include "console/http/pages.h"
#include "console/http/response.h"

/* With the database's connections, these fit in the usual limit of 1024 files. */
#define MAX_CLIENTS 512U
#define MAX_CLIENTS_PER_ADDRESS 256U

/* For a request's line and headers, and those of its answer. */
#define CONNECTION_BYTES ((size_t) 64 * 1024)

#define MAX_PEM_BYTES ((size_t) 256 * 1024)
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"
#define DEADLINE_CHECK_NS 250000000
#define STOP_TIMEOUT_S 2

static atomic_bool is_started;

/* Later complaints are about clients, who could fill the log with them. */
__attribute__((format(printf, 2, 0))) static void
log_startup_error(void *unused, const char *format, va_list arguments)
{
    char text[512];

    if (is_started)
        return;
    (void) vsnprintf(text, sizeof text, format, arguments);
    ds_log("%s", text);
}

/* A name in a path may hold an encoded slash, so whoever splits the path decodes it. */
static size_t
leave_encoded(void *unused, struct MHD_Connection *connection, char *text)
{
    return strlen(text);
}

static void
note_connection(void *context, struct MHD_Connection *connection, void **watch,
                enum MHD_ConnectionNotificationCode event)
{
    const ServerOptions *options = context;

    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *watch = ds_watch_socket(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                                 options->client_timeout_s);
    else
        ds_unwatch_socket(*watch);
}

static enum MHD_Result
send_reply(Request *request)
{
    ds_set_deadline(request->connection, DS_TRANSFER_TIMEOUTS * request->options->client_timeout_s);
    return ds_respond(request);
}

/*
 * An answer before the body ends the connection, and a client that is still sending may never read it.  So most
 * refusals wait until the body has been thrown away.
 */
static enum MHD_Result
take_headers(Request *request)
{
    ds_set_deadline(request->connection, request->options->client_timeout_s);
    request->reply = ds_screen_request(request);
    if (request->reply.status == 413 || (request->reply.status != 0 && ds_header(request, "Expect") != NULL))
        return send_reply(request);
    return MHD_YES;
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result
take_step(void *options, struct MHD_Connection *connection, const char *path, const char *method, const char *version,
          const char *data, size_t *length, void **context)
{
    Request *request = *context;

    if (request == NULL)
    {
        *context = ds_new_request(connection, options, method, path);
        return take_headers(*context);
    }
    if (*length > 0)
    {
        if (request->reply.status == 0)
            request->reply = ds_add_to_body(request, data, *length);
        *length = 0;
        return MHD_YES;
    }
    ds_clear_deadline(connection);
    if (request->reply.status == 0)
        request->reply = ds_answer_request(request);
    return send_reply(request);
}

static void
end_request(void *context, struct MHD_Connection *connection, void **request, enum MHD_RequestTerminationCode reason)
{
    const ServerOptions *options = context;

    if (*request != NULL)
        ds_free_request(*request);
    *request = NULL;
    ds_set_deadline(connection, options->client_timeout_s);
}

static void
read_pem(const char *path, char *text)
{
    FILE *file = fopen(path, "re");

    if (file == NULL)
        err(EXIT_FAILURE, "could not open \"%s\"", path);
    if (fread(text, 1, MAX_PEM_BYTES, file) == MAX_PEM_BYTES)
        errx(EXIT_FAILURE, "\"%s\" is too long for a certificate or a key", path);
    if (ferror(file))
        err(EXIT_FAILURE, "could not read \"%s\"", path);
    (void) fclose(file);
    if (strstr(text, "-----BEGIN ") == NULL)
        errx(EXIT_FAILURE, "\"%s\" is not in PEM format", path);
}

static struct MHD_Daemon *
start_daemon(const ServerOptions *options, int listener)
{
    static char certificate[MAX_PEM_BYTES];
    static char key[MAX_PEM_BYTES];
    struct MHD_OptionItem none[] = {{MHD_OPTION_END}};
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END},
    };
    bool has_tls = options->tls_certificate_path != NULL;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | MHD_USE_ERROR_LOG;
    void *context = (void *) options;

    if (has_tls)
    {
        read_pem(options->tls_certificate_path, certificate);
        read_pem(options->tls_key_path, key);
    }

    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        has_tls ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, take_step, context,
        MHD_OPTION_EXTERNAL_LOGGER, log_startup_error, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CLIENTS_PER_ADDRESS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, context,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, context,
        MHD_OPTION_ARRAY, has_tls ? tls : none,
        MHD_OPTION_END);
    /* clang-format on */

    if (daemon == NULL && has_tls)
        errx(EXIT_FAILURE, "could not serve TLS; \"%s\" must be the key of certificate \"%s\", with no passphrase",
             options->tls_key_path, options->tls_certificate_path);
    if (daemon == NULL)
        errx(EXIT_FAILURE, "could not start the HTTP server");
    is_started = true;
    return daemon;
}

static void
leave_at_once(int signal_number)
{
    _exit(EXIT_SUCCESS);
}

void
ds_serve(const ServerOptions *options)
{
    const struct timespec interval = {.tv_nsec = DEADLINE_CHECK_NS};
    sigset_t stops;

    /* The threads inherit this mask, so these signals come only to the loop below. */
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    (void) signal(SIGPIPE, SIG_IGN);
    ds_set_up_pages();

    int listener = ds_listen(&options->address);
    struct MHD_Daemon *daemon = start_daemon(options, listener);

    ds_announce(listener, options->tls_certificate_path != NULL);
    while (sigtimedwait(&stops, NULL, &interval) < 0)
        ds_cut_off_late_clients();

    /* Stopping shuts every client's socket, which cancels its query.  A silent server is not waited for. */
    (void) signal(SIGALRM, leave_at_once);
    alarm(STOP_TIMEOUT_S);
    MHD_stop_daemon(daemon);
    alarm(0);
}
