/* plans.h: versions of processes, read once and shared by their runs. */
#ifndef DS_PLANS_H
#define DS_PLANS_H

#include "lib/ilist.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "core/run.h"

typedef struct PlanTask
{
    int64 code;
    char *name;
    char *type;
    int priority;
    Micros warn_after; /* or 0 */
    bool runs_on_worker;
    char *worker_group; /* its own, or else the process's */
    char *task_group;   /* or NULL */
    Jsonb *definition;
    JsonbContainer *action; /* within the definition */
} PlanTask;

typedef struct PlanKey
{
    int64 process_code;
    int64 version;
} PlanKey;

typedef struct ProcessPlan
{
    PlanKey key;
    MemoryContext context;
    char *process_name; /* as users see it */
    int64 project_code;
    char *project_name;
    Jsonb *options;
    char *worker_group;
    char *tenant; /* NULL if its tasks run on the built-in worker */
    Oid owner;
    char *owner_name;
    PlanTask *tasks; /* in the order of their codes */
    int *tasks_by_name;
    List *assets; /* of AssetUse, each once */
    Rules rules;
    Overlap overlap;
    bool has_alert_group;
    Micros warn_after;           /* or 0 */
    struct PlanReading *reading; /* NULL once it is whole */
    bool is_whole;
    int pins;
    int users;            /* the pins of runs that are in memory for good */
    dlist_node idle_node; /* while it has no pin */
} ProcessPlan;

/* Keeps a plan in the cache, and reads nothing.  Until it is whole, only its key is valid. */
extern ProcessPlan *ds_pin_plan(PlanKey key);
extern void ds_unpin_plan(ProcessPlan *plan);

/* The same without a pin, so it lasts only until the next sweep. */
extern ProcessPlan *ds_peek_at_plan(PlanKey key);

/* Pins a plan, reads what is left of it, and counts one more run towards ds_full_processes. */
extern ProcessPlan *ds_acquire_plan(int64 process_code, int version);
extern void ds_release_plan(ProcessPlan *plan);

/* The codes (a List of int64 *) of processes whose runs hold so much memory that more of them must wait. */
extern const List *ds_full_processes(void);

/* Frees the plans that no run uses. */
extern void ds_drop_idle_plans(void);

/* These return -1 if this version lacks the task. */
extern int ds_plan_find_name(const ProcessPlan *plan, const char *name);
extern int ds_plan_find_task(const ProcessPlan *plan, int64 code);

#endif
