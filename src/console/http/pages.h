/* pages.h: the files that a browser loads, which are built into the program. */
#ifndef DS_CONSOLE_PAGES_H
#define DS_CONSOLE_PAGES_H

#include "console/http/request.h"

/* Call it once, before there are threads. */
extern void ds_set_up_pages(void);

/* 404 if the path is no page's. */
extern Reply ds_answer_page(Request *request);

#endif
