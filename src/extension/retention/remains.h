/* remains.h: removes the attempts, logs and calls of runs whose own rows are gone, in a storage session. */
#ifndef DS_RETENTION_REMAINS_H
#define DS_RETENTION_REMAINS_H

#include "extension/storage/sql.h"

/* For the transaction that deleted the runs.  What is too much for one step is noted for later ones. */
extern void ds_remove_remains(NullableDatum run_ids, bool is_thorough);

/* Takes one of those later steps.  Returns false if none was owed. */
extern bool ds_remove_noted_remains(bool is_thorough);

#endif
