/* masters.c: the registry of living masters.  Latches are set only after its spinlock is released. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#include "extension/settings.h"
#include "extension/shared/masters.h"
#include "extension/shared/memory.h"
#include "extension/shared/seats.h"

typedef struct MasterEntry
{
    MasterInfo info; /* all zeros while the entry is free */
    Latch *latch;
    pg_atomic_uint64 command_signals;
    int64 lowest_command_ids[COMMAND_PRIORITY_COUNT];
} MasterEntry;

typedef struct MasterRegistry
{
    slock_t mutex; /* guards all of each entry but its atomic */
    pg_atomic_uint64 departures;
    MasterEntry entries[DS_MAX_MASTERS];
} MasterRegistry;

static MasterRegistry *registry;
static MasterEntry *my_entry;
static bool signal_at_commit;
static int64 lowest_ids_to_signal[COMMAND_PRIORITY_COUNT];

Size
ds_masters_shmem_size(void)
{
    return sizeof(MasterRegistry);
}

void
ds_masters_shmem_init(void)
{
    bool found;

    registry = ShmemInitStruct("dsched masters", sizeof(MasterRegistry), &found);
    if (found)
        return;
    memset(registry, 0, sizeof(MasterRegistry));
    SpinLockInit(&registry->mutex);
    pg_atomic_init_u64(&registry->departures, 0);
    for (int i = 0; i < DS_MAX_MASTERS; i++)
        pg_atomic_init_u64(&registry->entries[i].command_signals, 0);
}

static void
forget_command_ids(int64 *ids)
{
    for (int i = 0; i < COMMAND_PRIORITY_COUNT; i++)
        ids[i] = NO_COMMAND_ID;
}

static void
lower_command_ids(int64 *ids, const int64 *others)
{
    for (int i = 0; i < COMMAND_PRIORITY_COUNT; i++)
        ids[i] = Min(ids[i], others[i]);
}

/* Wakes the masters of one database, or of all for InvalidOid, and returns their number.  command_ids may be NULL. */
static int
wake_masters(Oid database, const int64 *command_ids)
{
    Latch *latches[DS_MAX_MASTERS];
    MasterEntry *entries[DS_MAX_MASTERS];
    int count = 0;

    SpinLockAcquire(&registry->mutex);
    for (int i = 0; i < DS_MAX_MASTERS; i++)
    {
        MasterEntry *entry = &registry->entries[i];

        if (entry->info.id != 0 && (!OidIsValid(database) || entry->info.database == database))
        {
            entries[count] = entry;
            latches[count++] = entry->latch;
            if (command_ids != NULL)
                lower_command_ids(entry->lowest_command_ids, command_ids);
        }
    }
    SpinLockRelease(&registry->mutex);

    /* If a master has left meanwhile, whoever took its place gets a needless wake-up, which is harmless. */
    for (int i = 0; i < count; i++)
    {
        if (command_ids != NULL)
            pg_atomic_fetch_add_u64(&entries[i]->command_signals, 1);
        SetLatch(latches[i]);
    }
    return count;
}

static void
leave_registry(int code pg_attribute_unused(), Datum argument pg_attribute_unused())
{
    SpinLockAcquire(&registry->mutex);
    my_entry->info = (MasterInfo){0};
    SpinLockRelease(&registry->mutex);

    pg_atomic_fetch_add_u64(&registry->departures, 1);
    wake_masters(MyDatabaseId, NULL);
}

MasterInfo
ds_master_register(void)
{
    MasterInfo info = {
        .id = ds_random_id(), .pid = MyProcPid, .database = MyDatabaseId, .start_time = MyStartTimestamp};

    if (my_entry != NULL)
        elog(ERROR, "this master is already registered");

    SpinLockAcquire(&registry->mutex);
    while (info.slot < DS_MAX_MASTERS && registry->entries[info.slot].info.id != 0)
        info.slot++;
    if (info.slot < DS_MAX_MASTERS)
    {
        my_entry = &registry->entries[info.slot];
        my_entry->info = info;
        my_entry->latch = MyLatch;
        forget_command_ids(my_entry->lowest_command_ids);
    }
    SpinLockRelease(&registry->mutex);

    if (my_entry == NULL)
        elog(ERROR, "the registry of masters is full");

    /* Not before_shmem_exit: an open transaction is aborted by one of those callbacks, which all run first. */
    on_shmem_exit(leave_registry, 0);

    /* Stands for the commands that were left before this master could be told. */
    pg_atomic_fetch_add_u64(&my_entry->command_signals, 1);
    return info;
}

bool
ds_master_is_alive(int64 id)
{
    bool alive = false;

    ds_require_preloaded();
    if (id == 0)
        return false;
    SpinLockAcquire(&registry->mutex);
    for (int i = 0; i < DS_MAX_MASTERS && !alive; i++)
        alive = registry->entries[i].info.id == id;
    SpinLockRelease(&registry->mutex);
    return alive;
}

int
ds_list_masters(MasterInfo *masters)
{
    int count = 0;

    ds_require_preloaded();
    SpinLockAcquire(&registry->mutex);
    for (int i = 0; i < DS_MAX_MASTERS; i++)
        if (registry->entries[i].info.id != 0 && registry->entries[i].info.database == MyDatabaseId)
            masters[count++] = registry->entries[i].info;
    SpinLockRelease(&registry->mutex);
    return count;
}

/* The barrier makes whatever the caller reads next at least as new as the count. */
static uint64
read_counter(pg_atomic_uint64 *counter)
{
    uint64 count = pg_atomic_read_u64(counter);

    pg_memory_barrier();
    return count;
}

uint64
ds_master_departures(void)
{
    return read_counter(&registry->departures);
}

uint64
ds_command_signals(void)
{
    Assert(my_entry != NULL);
    return read_counter(&my_entry->command_signals);
}

void
ds_collect_signaled_commands(int64 lowest_ids[COMMAND_PRIORITY_COUNT])
{
    SpinLockAcquire(&registry->mutex);
    lower_command_ids(lowest_ids, my_entry->lowest_command_ids);
    forget_command_ids(my_entry->lowest_command_ids);
    SpinLockRelease(&registry->mutex);
}

void
ds_signal_commands(void)
{
    int64 no_ids[COMMAND_PRIORITY_COUNT];

    forget_command_ids(no_ids);
    wake_masters(MyDatabaseId, no_ids);
}

/* A prepared transaction commits in some other backend, so its commands wait for the masters' sweep. */
static void
at_transaction_end(XactEvent event, void *argument pg_attribute_unused())
{
    if (event == XACT_EVENT_COMMIT && signal_at_commit && wake_masters(MyDatabaseId, lowest_ids_to_signal) == 0)
        ds_request_recheck();
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
        signal_at_commit = false;
}

void
ds_signal_command_at_commit(int priority, int64 id)
{
    static bool registered;

    if (!ds_is_preloaded())
        return;
    if (!registered)
        RegisterXactCallback(at_transaction_end, NULL);
    registered = true;
    if (!signal_at_commit)
        forget_command_ids(lowest_ids_to_signal);
    signal_at_commit = true;
    lowest_ids_to_signal[priority] = Min(lowest_ids_to_signal[priority], id);
}

void
ds_wake_all_masters(void)
{
    wake_masters(InvalidOid, NULL);
}
