/* sim_process.c: the simulator's dice, and the random processes that it draws with them. */
#include "arena.h"
#include "sim.h"

Sim sim;

/* A linear congruential generator of our own, so that a seed means the same everywhere. */
int
sim_below(int bound)
{
    sim.random = sim.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int) ((sim.random >> 33) % (uint64_t) bound);
}

bool
sim_chance(int percent)
{
    return sim_below(100) < percent;
}

static Micros
draw_duration(int percent, int most_seconds)
{
    return sim_chance(percent) ? (1 + sim_below(most_seconds)) * MICROS_PER_SECOND : 0;
}

static bool
has_parent(const Dag *dag, int child, int parent)
{
    for (int i = 0; i < dag->parents[child].count; i++)
        if (dag->parents[child].tasks[i] == parent)
            return true;
    return false;
}

static Dag
draw_dag(const Rules *previous)
{
    Edge edges[SIM_MAX_TASKS * SIM_MAX_TASKS];
    int count = 0;
    int percent = previous != NULL ? 8 : 15 + sim_below(45);

    sim_foreach_task (child)
        for (int parent = 0; parent < child; parent++)
            if (sim_chance(percent) != (previous != NULL && has_parent(&previous->dag, child, parent)))
                edges[count++] = (Edge){parent, child};
    return ds_dag_build(sim.task_count, edges, count, arena_allocate);
}

static Test
draw_test(const Dag *dag, int task, int depth) /* NOLINT(misc-no-recursion): bounded by "depth" */
{
    if (depth > 0 && sim_chance(35))
    {
        Test test = {.kind = sim_chance(50) ? TEST_ALL : TEST_ANY, .item_count = 1 + sim_below(3)};

        test.items = arena_allocate(sizeof(Test) * test.item_count);
        for (int i = 0; i < test.item_count; i++)
            test.items[i] = draw_test(dag, task, depth - 1);
        return test;
    }
    do
        task = dag->parents[task].tasks[sim_below(dag->parents[task].count)];
    while (dag->parents[task].count > 0 && sim_chance(30));
    return (Test){.kind = sim_chance(50) ? TEST_SUCCEEDED : TEST_FAILED, .task = task};
}

/* A child may be on several branches, or on none. */
static void
draw_branches(TaskRules *rules, const TaskList *children, int count)
{
    int *targets = arena_allocate(sizeof(int) * count * SIM_MAX_TASKS);

    rules->branch_count = count;
    rules->branches = arena_allocate(sizeof(TaskList) * count);
    for (TaskList *branch = rules->branches; branch < rules->branches + count; branch++, targets += SIM_MAX_TASKS)
    {
        branch->tasks = targets;
        for (int i = 0; i < children->count; i++)
            if (sim_chance(45))
                branch->tasks[branch->count++] = children->tasks[i];
    }
}

static TaskRules
draw_task(const Dag *dag, int task, const TaskRules *previous)
{
    static const TaskKind kinds[] = {TASK_WORK, TASK_WORK,     TASK_WORK,       TASK_WORK,      TASK_WAIT,
                                     TASK_POLL, TASK_CHILDREN, TASK_CONDITIONS, TASK_CONDITIONS};
    TaskRules rules = {0};

    /* One draw a statement: the order within an initializer is the compiler's choice. */
    rules.kind = previous != NULL && sim_chance(85) ? previous->kind : kinds[sim_below(DS_LENGTH(kinds))];
    rules.is_disabled = sim_chance(10);
    rules.priority = sim_below(TASK_PRIORITY_COUNT);
    rules.retries = sim_chance(40) ? 1 + sim_below(2) : 0;
    rules.retry_interval = draw_duration(60, 5);
    rules.retry_backoff = 1 + sim_below(2);
    rules.delay = draw_duration(15, 5);
    rules.timeout = draw_duration(25, 10);
    rules.retry_if_lost = sim_chance(70);
    rules.poll_interval = draw_duration(100, 4);
    if (rules.kind == TASK_CONDITIONS && dag->parents[task].count == 0)
        rules.kind = TASK_WORK;
    if (rules.kind == TASK_CONDITIONS)
    {
        rules.test = arena_allocate(sizeof(Test));
        *rules.test = draw_test(dag, task, 2);
        draw_branches(&rules, &dag->children[task], 2);
    }
    else if (rules.kind == TASK_WORK && sim_chance(25))
        draw_branches(&rules, &dag->children[task], 2 + sim_below(2));
    return rules;
}

const Rules *
sim_draw_process(const Rules *previous)
{
    Rules *rules = arena_allocate(sizeof(Rules));

    rules->dag = draw_dag(previous);
    rules->tasks = arena_allocate(sizeof(TaskRules) * sim.task_count);
    rules->ends_on_failure = sim_chance(35);
    rules->timeout = draw_duration(20, 40);
    sim_foreach_task (task)
        rules->tasks[task] = draw_task(&rules->dag, task, previous != NULL ? &previous->tasks[task] : NULL);
    return rules;
}
