/* The file history.watermark, which remembers outside history.db when there last was use.
 * So a backup that was put back is noticed, and so is use that was never written. It is one line: a
 * time in seconds. Only storage/history/ includes this. */
#ifndef STORAGE_HISTORY_WATERMARK_H
#define STORAGE_HISTORY_WATERMARK_H

#include <stdint.h>

/* Both take the path of history.db. A file that is missing or makes no sense gives -1. */
int64_t watermark_read(const char *db_path);

/* A failure leaves the earlier time, which raises no false alarm. */
void watermark_write(const char *db_path, int64_t sec);

#endif
