#include "server/os/bell.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "server/os/system.h"

enum quota_status bell_open(int *out, struct quota_error *err)
{
    *out = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return *out < 0 ? system_fail(err, errno, "cannot make an eventfd") : QUOTA_OK;
}

void bell_ring(int bell)
{
    (void)eventfd_write(bell, 1);
}

void bell_hush(int bell)
{
    eventfd_t rings = 0;
    (void)eventfd_read(bell, &rings);
}
