/* store.h: writes checked definitions.  Works only between ds_storage_open and ds_storage_close. */
#ifndef DS_DEFINITION_STORE_H
#define DS_DEFINITION_STORE_H

#include "extension/definition/process.h"
#include "extension/naming/names.h"

/*
 * Adds a process at version 0, which the caller must follow with ds_store_version.  Returns its code, or 0 if another
 * transaction has just taken the name.
 */
extern int64 ds_store_process(int64 project_code, ProcessName name, const ProcessDefinition *definition);

/* Returns the next version, or the current one if nothing differs from it.  The process's row must be locked. */
extern int ds_store_version(int64 process_code, int current_version, const ProcessDefinition *definition, Oid caller);

#endif
