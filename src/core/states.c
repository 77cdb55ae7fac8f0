/* states.c: every move that a run or an attempt can make, as data. */
#include "core/states.h"

/* Asking twice is harmless.  Whatever leaves PAUSED or a finished state goes through SUBMITTED, and so past the gates.
 */
const RunTransition ds_run_transitions[] = {
    {RUN_SUBMITTED, EVENT_BEGIN, RUN_RUNNING},
    {RUN_SUBMITTED, EVENT_PAUSE, RUN_PAUSED},
    {RUN_SUBMITTED, EVENT_STOP, RUN_STOPPING},
    {RUN_SUBMITTED, EVENT_AWAIT_TURN, RUN_SERIAL_WAIT},
    {RUN_SUBMITTED, EVENT_FORCE, RUN_SUBMITTED},

    {RUN_SERIAL_WAIT, EVENT_BEGIN, RUN_RUNNING},
    {RUN_SERIAL_WAIT, EVENT_PAUSE, RUN_PAUSED},
    {RUN_SERIAL_WAIT, EVENT_STOP, RUN_STOPPING},
    {RUN_SERIAL_WAIT, EVENT_FORCE, RUN_SERIAL_WAIT},

    {RUN_RUNNING, EVENT_RETRY, RUN_RUNNING},
    {RUN_RUNNING, EVENT_RERUN, RUN_RUNNING},
    {RUN_RUNNING, EVENT_FORCE, RUN_RUNNING},
    {RUN_RUNNING, EVENT_AWAIT_TURN, RUN_SERIAL_WAIT},
    {RUN_RUNNING, EVENT_PAUSE, RUN_PAUSING},
    {RUN_RUNNING, EVENT_STOP, RUN_STOPPING},
    {RUN_RUNNING, EVENT_DRAINED_WELL, RUN_SUCCESS},
    {RUN_RUNNING, EVENT_DRAINED_BADLY, RUN_FAILURE},

    {RUN_PAUSING, EVENT_PAUSE, RUN_PAUSING},
    {RUN_PAUSING, EVENT_FORCE, RUN_PAUSING},
    {RUN_PAUSING, EVENT_RESUME, RUN_RUNNING},
    {RUN_PAUSING, EVENT_STOP, RUN_STOPPING},
    {RUN_PAUSING, EVENT_QUIETED, RUN_PAUSED},
    {RUN_PAUSING, EVENT_DRAINED_WELL, RUN_SUCCESS},
    {RUN_PAUSING, EVENT_DRAINED_BADLY, RUN_FAILURE},

    {RUN_PAUSED, EVENT_PAUSE, RUN_PAUSED},
    {RUN_PAUSED, EVENT_RESUME, RUN_SUBMITTED},
    {RUN_PAUSED, EVENT_RETRY, RUN_SUBMITTED},
    {RUN_PAUSED, EVENT_RERUN, RUN_SUBMITTED},
    {RUN_PAUSED, EVENT_FORCE, RUN_PAUSED},
    {RUN_PAUSED, EVENT_STOP, RUN_STOPPING},

    {RUN_STOPPING, EVENT_STOP, RUN_STOPPING},
    {RUN_STOPPING, EVENT_RETRY, RUN_STOPPING}, /* it is owed until the run has stopped */
    {RUN_STOPPING, EVENT_DRAINED_WELL, RUN_STOPPED},
    {RUN_STOPPING, EVENT_DRAINED_BADLY, RUN_STOPPED},

    {RUN_STOPPED, EVENT_RETRY, RUN_SUBMITTED},
    {RUN_STOPPED, EVENT_RERUN, RUN_SUBMITTED},
    {RUN_STOPPED, EVENT_FORCE, RUN_STOPPED},

    {RUN_FAILURE, EVENT_RETRY, RUN_SUBMITTED},
    {RUN_FAILURE, EVENT_RERUN, RUN_SUBMITTED},
    {RUN_FAILURE, EVENT_FORCE, RUN_SUBMITTED},

    {RUN_SUCCESS, EVENT_RERUN, RUN_SUBMITTED},
};
const size_t ds_run_transition_count = DS_LENGTH(ds_run_transitions);

const AttemptTransition ds_attempt_transitions[] = {
    {ATTEMPT_NONE, ATTEMPT_SUBMITTED, "ready"},
    {ATTEMPT_NONE, ATTEMPT_DELAYED, "ready later"},
    {ATTEMPT_NONE, ATTEMPT_SKIPPED, "branch not taken"},
    {ATTEMPT_NONE, ATTEMPT_FORCED_SUCCESS, "force"},

    {ATTEMPT_DELAYED, ATTEMPT_SUBMITTED, "due"},
    {ATTEMPT_DELAYED, ATTEMPT_KILLED, "stop"},
    {ATTEMPT_DELAYED, ATTEMPT_FORCED_SUCCESS, "force"},

    {ATTEMPT_SUBMITTED, ATTEMPT_DISPATCHED, "slot"},
    {ATTEMPT_SUBMITTED, ATTEMPT_RUNNING, "a wait begins"},
    {ATTEMPT_SUBMITTED, ATTEMPT_FAILURE, "cannot launch"},
    {ATTEMPT_SUBMITTED, ATTEMPT_KILLED, "stop"},

    {ATTEMPT_DISPATCHED, ATTEMPT_RUNNING, "began"},
    {ATTEMPT_DISPATCHED, ATTEMPT_SUBMITTED, "revoked"},
    {ATTEMPT_DISPATCHED, ATTEMPT_FAILURE, "cannot launch"},
    {ATTEMPT_DISPATCHED, ATTEMPT_KILLED, "stop"},
    {ATTEMPT_DISPATCHED, ATTEMPT_LOST, "host died"},

    {ATTEMPT_RUNNING, ATTEMPT_SUCCESS, "succeeded"},
    {ATTEMPT_RUNNING, ATTEMPT_FAILURE, "failed or timed out"},
    {ATTEMPT_RUNNING, ATTEMPT_KILLED, "stop"},
    {ATTEMPT_RUNNING, ATTEMPT_LOST, "host died"},
    {ATTEMPT_RUNNING, ATTEMPT_FORCED_SUCCESS, "force a wait"},

    {ATTEMPT_FAILURE, ATTEMPT_FORCED_SUCCESS, "force"},
    {ATTEMPT_KILLED, ATTEMPT_FORCED_SUCCESS, "force"},
    {ATTEMPT_LOST, ATTEMPT_FORCED_SUCCESS, "force"},
};
const size_t ds_attempt_transition_count = DS_LENGTH(ds_attempt_transitions);

const RunTransition *
ds_run_transition(RunState from, RunEvent event)
{
    for (size_t i = 0; i < ds_run_transition_count; i++)
        if (ds_run_transitions[i].from == from && ds_run_transitions[i].event == event)
            return &ds_run_transitions[i];
    return NULL;
}

bool
ds_attempt_can_move(AttemptState from, AttemptState to)
{
    for (size_t i = 0; i < ds_attempt_transition_count; i++)
        if (ds_attempt_transitions[i].from == from && ds_attempt_transitions[i].to == to)
            return true;
    return false;
}

bool
ds_run_is_finished(RunState state)
{
    return state == RUN_STOPPED || state == RUN_FAILURE || state == RUN_SUCCESS;
}

bool
ds_attempt_is_live(AttemptState state)
{
    return state == ATTEMPT_DELAYED || state == ATTEMPT_SUBMITTED || state == ATTEMPT_DISPATCHED ||
           state == ATTEMPT_RUNNING;
}

bool
ds_attempt_succeeded(AttemptState state)
{
    return state == ATTEMPT_SUCCESS || state == ATTEMPT_FORCED_SUCCESS;
}

bool
ds_attempt_failed(AttemptState state)
{
    return state == ATTEMPT_FAILURE || state == ATTEMPT_LOST || state == ATTEMPT_KILLED;
}

const char *
ds_run_state_name(RunState state)
{
    switch (state)
    {
        case RUN_SUBMITTED:
            return "SUBMITTED";
        case RUN_SERIAL_WAIT:
            return "SERIAL_WAIT";
        case RUN_RUNNING:
            return "RUNNING";
        case RUN_PAUSING:
            return "PAUSING";
        case RUN_PAUSED:
            return "PAUSED";
        case RUN_STOPPING:
            return "STOPPING";
        case RUN_STOPPED:
            return "STOPPED";
        case RUN_FAILURE:
            return "FAILURE";
        case RUN_SUCCESS:
            return "SUCCESS";
    }
    return "UNKNOWN";
}

const char *
ds_attempt_state_name(AttemptState state)
{
    switch (state)
    {
        case ATTEMPT_NONE:
            return "NONE";
        case ATTEMPT_SUBMITTED:
            return "SUBMITTED";
        case ATTEMPT_DELAYED:
            return "DELAYED";
        case ATTEMPT_DISPATCHED:
            return "DISPATCHED";
        case ATTEMPT_RUNNING:
            return "RUNNING";
        case ATTEMPT_SUCCESS:
            return "SUCCESS";
        case ATTEMPT_FORCED_SUCCESS:
            return "FORCED_SUCCESS";
        case ATTEMPT_FAILURE:
            return "FAILURE";
        case ATTEMPT_KILLED:
            return "KILLED";
        case ATTEMPT_SKIPPED:
            return "SKIPPED";
        case ATTEMPT_LOST:
            return "LOST";
    }
    return "UNKNOWN";
}
