/* notices.c: a mailbox per master, and a table that says which masters care for which topics. */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "port/pg_bitutils.h"
#include "storage/latch.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "extension/settings.h"
#include "extension/shared/memory.h"
#include "extension/shared/notices.h"

#define BUCKET_COUNT 8192
#define MAILBOX_SIZE 1024

StaticAssertDecl(DS_MAX_MASTERS <= 64, "a bucket has a bit for each master");

typedef struct Mailbox
{
    slock_t mutex;
    Oid database;
    Latch *latch;
    bool has_overflowed;
    int count;
    Notice notices[MAILBOX_SIZE];
} Mailbox;

typedef struct PostOffice
{
    pg_atomic_uint64 awake_since;
    pg_atomic_uint64 subscribers[BUCKET_COUNT];
    Mailbox mailboxes[DS_MAX_MASTERS];
} PostOffice;

static PostOffice *office;
static List *outgoing = NIL; /* of Notice, in TopTransactionContext */

static int my_slot = -1;
static int32 *users_by_bucket;

Size
ds_notices_shmem_size(void)
{
    return sizeof(PostOffice);
}

void
ds_notices_shmem_init(void)
{
    bool found;

    office = ShmemInitStruct("dsched notices", sizeof(PostOffice), &found);
    if (found)
        return;
    pg_atomic_init_u64(&office->awake_since, 0);
    for (int i = 0; i < BUCKET_COUNT; i++)
        pg_atomic_init_u64(&office->subscribers[i], 0);
    for (int i = 0; i < DS_MAX_MASTERS; i++)
        SpinLockInit(&office->mailboxes[i].mutex);
}

static uint32
bucket_of(Topic topic)
{
    uint32 id = topic.kind >= TOPIC_SCHEDULES ? 0 : (uint32) topic.id;

    return murmurhash32(hash_combine(murmurhash32(id), MyDatabaseId * 8 + (uint32) topic.kind)) % BUCKET_COUNT;
}

static bool
deliver(Mailbox *mailbox, const Notice *notice)
{
    SpinLockAcquire(&mailbox->mutex);

    bool is_ours = mailbox->database == MyDatabaseId;

    if (is_ours && mailbox->count < MAILBOX_SIZE)
        mailbox->notices[mailbox->count++] = *notice;
    else if (is_ours)
        mailbox->has_overflowed = true;
    SpinLockRelease(&mailbox->mutex);
    return is_ours;
}

static void
send_outgoing(void)
{
    uint64 recipients = 0;
    ListCell *cell;

    /* Our commit comes before our look at the subscribers, as their subscription does before their look at tables. */
    pg_memory_barrier();
    foreach (cell, outgoing)
    {
        const Notice *notice = lfirst(cell);

        for (uint64 slots = pg_atomic_read_u64(&office->subscribers[bucket_of(notice->topic)]); slots != 0;
             slots &= slots - 1)
        {
            int slot = pg_rightmost_one_pos64(slots);

            if (deliver(&office->mailboxes[slot], notice))
                recipients |= UINT64CONST(1) << slot;
        }
    }
    for (; recipients != 0; recipients &= recipients - 1)
        SetLatch(office->mailboxes[pg_rightmost_one_pos64(recipients)].latch);
}

/* A prepared transaction commits in some other backend, so what it changed waits for the masters' sweep. */
static void
at_transaction_end(XactEvent event, void *argument)
{
    if (event == XACT_EVENT_COMMIT && outgoing != NIL)
        send_outgoing();
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
        outgoing = NIL;
}

/* Of arrivals only the lowest id matters, so a transaction that starts thousands of runs overflows no mailbox. */
static bool
covers(const Notice *earlier, const Notice *notice)
{
    bool is_arrival = notice->topic.kind == TOPIC_ARRIVAL || notice->topic.kind == TOPIC_BACKFILL_ARRIVAL;

    if (memcmp(&earlier->topic, &notice->topic, sizeof(Topic)) != 0)
        return false;
    return is_arrival ? earlier->schedule_time <= notice->schedule_time
                      : earlier->schedule_time == notice->schedule_time;
}

void
ds_notify(TopicKind kind, int64 id, TimestampTz schedule_time)
{
    static bool is_registered;
    Notice notice = {{kind, id}, schedule_time};

    if (!ds_is_preloaded() || (outgoing != NIL && covers(llast(outgoing), &notice)))
        return;
    if (!is_registered)
        RegisterXactCallback(at_transaction_end, NULL);
    is_registered = true;

    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

    outgoing = lappend(outgoing, memcpy(palloc(sizeof notice), &notice, sizeof notice));
    MemoryContextSwitchTo(caller);
}

void
ds_open_mailbox(int master_slot)
{
    Mailbox *mailbox = &office->mailboxes[master_slot];
    uint64 never = 0;

    my_slot = master_slot;
    users_by_bucket = MemoryContextAllocZero(TopMemoryContext, sizeof(int32) * BUCKET_COUNT);
    SpinLockAcquire(&mailbox->mutex);
    mailbox->database = MyDatabaseId;
    mailbox->latch = MyLatch;
    mailbox->has_overflowed = false;
    mailbox->count = 0;
    SpinLockRelease(&mailbox->mutex);
    ds_drop_unused_subscriptions();
    pg_atomic_compare_exchange_u64(&office->awake_since, &never, (uint64) GetCurrentTimestamp());
}

TimestampTz
ds_awake_since(void)
{
    return (TimestampTz) pg_atomic_read_u64(&office->awake_since);
}

void
ds_note_awakening(void)
{
    pg_atomic_write_u64(&office->awake_since, (uint64) GetCurrentTimestamp());
}

bool
ds_subscribe(Topic topic)
{
    uint32 bucket = bucket_of(topic);
    uint64 bit = UINT64CONST(1) << my_slot;

    return users_by_bucket[bucket]++ == 0 && (pg_atomic_fetch_or_u64(&office->subscribers[bucket], bit) & bit) == 0;
}

void
ds_unsubscribe(Topic topic)
{
    users_by_bucket[bucket_of(topic)]--;
}

void
ds_drop_unused_subscriptions(void)
{
    uint64 bit = UINT64CONST(1) << my_slot;

    for (int i = 0; i < BUCKET_COUNT; i++)
        if (users_by_bucket[i] == 0 && (pg_atomic_read_u64(&office->subscribers[i]) & bit) != 0)
            pg_atomic_fetch_and_u64(&office->subscribers[i], ~bit);
}

List *
ds_collect_notices(bool *some_were_lost)
{
    static Notice collected[MAILBOX_SIZE];
    Mailbox *mailbox = &office->mailboxes[my_slot];
    List *notices = NIL;

    SpinLockAcquire(&mailbox->mutex);

    int count = mailbox->count;

    memcpy(collected, mailbox->notices, sizeof(Notice) * count);
    *some_were_lost = mailbox->has_overflowed;
    mailbox->has_overflowed = false;
    mailbox->count = 0;
    SpinLockRelease(&mailbox->mutex);

    for (int i = 0; i < count; i++)
        notices = lappend(notices, &collected[i]);
    return notices;
}
