#include "server/os/wakeup.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "server/os/system.h"

enum quota_status wakeup_open(int *out, struct quota_error *err)
{
    *out = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return *out < 0 ? system_fail(err, errno, "cannot make an eventfd") : QUOTA_OK;
}

void wakeup_signal(int wakeup)
{
    (void)eventfd_write(wakeup, 1);
}

void wakeup_clear(int wakeup)
{
    (void)eventfd_read(wakeup, &(eventfd_t){0});
}
