/* plans.c: a cache of process versions.  A version never changes, so nothing here goes stale. */
#include "postgres.h"

#include <malloc.h>

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "extension/master/context.h"
#include "extension/master/plan_reading.h"

/* The runs of one version may hold about 200 MB.  A run costs as much as this many tasks besides its own. */
#define MAX_HELD_TASKS 1000000
#define RUN_OVERHEAD_TASKS 8

static HTAB *plans;
static List *full_processes = NIL;
static dlist_head idle_plans = DLIST_STATIC_INIT(idle_plans);

int
ds_plan_find_task(const ProcessPlan *plan, int64 code)
{
    int low = 0;
    int high = plan->rules.dag.task_count;

    while (low < high)
    {
        int middle = low + (high - low) / 2;

        if (plan->tasks[middle].code == code)
            return middle;
        if (plan->tasks[middle].code < code)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

int
ds_plan_find_name(const ProcessPlan *plan, const char *name)
{
    int low = 0;
    int high = plan->rules.dag.task_count;

    while (low < high)
    {
        int middle = low + (high - low) / 2;
        int order = strcmp(plan->tasks[plan->tasks_by_name[middle]].name, name);

        if (order == 0)
            return plan->tasks_by_name[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

static bool
is_full(const ProcessPlan *plan)
{
    return (int64) plan->users * (plan->rules.dag.task_count + RUN_OVERHEAD_TASKS) >= MAX_HELD_TASKS;
}

static void
count_users(ProcessPlan *plan, int change)
{
    bool was_full = is_full(plan);
    MemoryContext caller = MemoryContextSwitchTo(ds_master_context);

    plan->users += change;
    if (is_full(plan) && !was_full)
        full_processes = lappend(full_processes, &plan->key.process_code);
    else if (was_full && !is_full(plan))
    {
        full_processes = list_delete_ptr(full_processes, &plan->key.process_code);
        ds_signal_commands();
    }
    MemoryContextSwitchTo(caller);
}

const List *
ds_full_processes(void)
{
    return full_processes;
}

ProcessPlan *
ds_pin_plan(PlanKey key)
{
    bool is_known;

    if (plans == NULL)
        plans =
            hash_create("dsched plans", 64, &(HASHCTL){.keysize = sizeof(PlanKey), .entrysize = sizeof(ProcessPlan)},
                        HASH_ELEM | HASH_BLOBS);

    ProcessPlan *plan = hash_search(plans, &key, HASH_ENTER, &is_known);

    if (!is_known)
        *plan = (ProcessPlan){.key = key};
    else if (plan->pins == 0)
        dlist_delete(&plan->idle_node);
    plan->pins++;
    return plan;
}

void
ds_unpin_plan(ProcessPlan *plan)
{
    if (--plan->pins == 0)
        dlist_push_tail(&idle_plans, &plan->idle_node);
}

ProcessPlan *
ds_peek_at_plan(PlanKey key)
{
    ProcessPlan *plan = ds_pin_plan(key);

    ds_unpin_plan(plan);
    return plan;
}

ProcessPlan *
ds_acquire_plan(int64 process_code, int version)
{
    ProcessPlan *plan = ds_peek_at_plan((PlanKey){process_code, version});

    while (!plan->is_whole)
        ds_continue_plan(plan);
    count_users(ds_pin_plan(plan->key), 1);
    return plan;
}

void
ds_release_plan(ProcessPlan *plan)
{
    count_users(plan, -1);
    ds_unpin_plan(plan);
}

void
ds_drop_idle_plans(void)
{
    bool one_was_large = false;

    while (!dlist_is_empty(&idle_plans))
    {
        ProcessPlan *plan = dlist_container(ProcessPlan, idle_node, dlist_pop_head_node(&idle_plans));

        one_was_large |= plan->rules.dag.task_count >= LOAD_STEP_ROWS;
        if (plan->context != NULL)
            MemoryContextDelete(plan->context);
        hash_search(plans, &plan->key, HASH_REMOVE, NULL);
    }

    /* free() keeps whatever lies below a block that is still in use. */
    if (one_was_large)
        malloc_trim(0);
}
