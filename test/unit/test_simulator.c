/* test_simulator.c: plays seeded runs through the simulator.  DSCHED_SEED=N replays one, and prints each move. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "arena.h"
#include "sim.h"

#define SEEDS 10000

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the sanitizers call these before they report */
extern void __asan_on_error(void);
extern void __ubsan_on_report(void);

void
__asan_on_error(void)
{
    print_error("replay with DSCHED_SEED=%u\n", sim.seed);
}

void
__ubsan_on_report(void)
{
    __asan_on_error();
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static void
test_random_runs_keep_the_rules_and_end(void **state)
{
    const char *replayed = getenv("DSCHED_SEED");
    int endings[RUN_SERIAL_WAIT + 1] = {0};

    if (replayed != NULL)
    {
        sim_play((unsigned) strtoul(replayed, NULL, 10), true);
        return;
    }
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        endings[sim_play(seed, false)]++;

    /* Checks prove little of dice that miss part of the machine. */
    assert_true(endings[RUN_SUCCESS] > SEEDS / 20);
    assert_true(endings[RUN_FAILURE] > SEEDS / 20);
    assert_true(endings[RUN_STOPPED] > SEEDS / 50);
    for (size_t i = 0; i < ds_attempt_transition_count; i++)
    {
        const AttemptTransition *move = &ds_attempt_transitions[i];

        if (!sim_has_seen_move(move->from, move->to))
            fail_msg("no attempt went from %s to %s", ds_attempt_state_name(move->from),
                     ds_attempt_state_name(move->to));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_teardown(test_random_runs_keep_the_rules_and_end, arena_reset)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
