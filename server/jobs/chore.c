#include "server/jobs/chore.h"

#include <poll.h>

#include "server/os/system.h"
#include "server/os/wakeup.h"

static void repeat(void *context)
{
    const struct chore *chore = context;
    struct pollfd wakeup = {.fd = chore->wakeup, .events = POLLIN};
    for (;;) {
        if (poll(&wakeup, 1, (int)chore->every_ms) > 0)
            wakeup_clear(chore->wakeup);
        if (atomic_load(&chore->is_stopping))
            return;
        chore->run(chore->context);
    }
}

enum quota_status chore_start(struct chore *chore, struct quota_error *err)
{
    TRY(wakeup_open(&chore->wakeup, err));
    chore->thread = (struct thread){chore->name, chore->priority, repeat, .context = chore};
    enum quota_status status = thread_start(&chore->thread, err);
    if (status != QUOTA_OK)
        system_close(chore->wakeup);
    return status;
}

void chore_hasten(void *chore)
{
    wakeup_signal(((const struct chore *)chore)->wakeup);
}

void chore_stop(struct chore *chore)
{
    if (!chore->thread.is_running)
        return;
    atomic_store(&chore->is_stopping, true);
    wakeup_signal(chore->wakeup);
    thread_join(&chore->thread);
    system_close(chore->wakeup);
}
