/* rules.h: what one version of a process prescribes.  Runs share it, and none changes it. */
#ifndef DS_RULES_H
#define DS_RULES_H

#include "core/dag.h"

#define TASK_PRIORITY_COUNT 5

typedef enum TaskKind
{
    TASK_WORK,      /* done by a host, which alone can say that it has ended */
    TASK_WAIT,      /* watched by the master, which can end it at once */
    TASK_POLL,      /* a wait that is out with a host for each try, and rests in between */
    TASK_CHILDREN,  /* out with its child runs, and resting while they are paused */
    TASK_CONDITIONS /* decided here, from how other tasks ended */
} TaskKind;

typedef enum TestKind
{
    TEST_SUCCEEDED,
    TEST_FAILED,
    TEST_ALL,
    TEST_ANY
} TestKind;

typedef struct Test
{
    TestKind kind;
    int task; /* an ancestor of the conditions task */
    int item_count;
    struct Test *items;
} Test;

typedef struct TaskRules
{
    TaskKind kind;
    bool is_disabled;
    int priority; /* 0 is the highest */
    int retries;
    Micros retry_interval;
    double retry_backoff;
    Micros delay;
    Micros timeout; /* 0 for none */
    bool retry_if_lost;
    Micros poll_interval;

    /* The children on each branch of a branching task.  The last is "otherwise", or "on_false". */
    int branch_count;
    TaskList *branches;
    Test *test;
} TaskRules;

typedef struct Rules
{
    Dag dag;
    TaskRules *tasks;
    bool ends_on_failure;
    Micros timeout; /* 0 for none */
} Rules;

#endif
