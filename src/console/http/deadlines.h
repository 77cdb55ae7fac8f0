/* deadlines.h: cuts off slow clients.  libmicrohttpd's own timeout starts again with every byte. */
#ifndef DS_CONSOLE_DEADLINES_H
#define DS_CONSOLE_DEADLINES_H

#include <microhttpd.h>

/* From MHD_OPTION_NOTIFY_CONNECTION. */
extern void *ds_watch_socket(int socket, int seconds);
extern void ds_unwatch_socket(void *watch);

/* The client has so long for its next step. */
extern void ds_set_deadline(struct MHD_Connection *connection, int seconds);

/* While the client waits for us. */
extern void ds_clear_deadline(struct MHD_Connection *connection);

extern void ds_cut_off_late_clients(void);

#endif
