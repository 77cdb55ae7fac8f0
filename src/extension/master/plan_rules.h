/* plan_rules.h: reads a stored definition's options into the core's rules. */
#ifndef DS_PLAN_RULES_H
#define DS_PLAN_RULES_H

#include "extension/master/plans.h"

extern void ds_read_process_rules(ProcessPlan *plan);

/* The process's rules and all the plan's tasks must be there. */
extern void ds_read_task_rules(ProcessPlan *plan, PlanTask *task, TaskRules *rules);

extern void ds_raise_damaged(const ProcessPlan *plan, const char *what);

#endif
