#include "base/file.h"

#include <errno.h>
#include <unistd.h>

int base_file_read(int fd, size_t offset, void *out, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pread(fd, (char *)out + done, bytes - done, (off_t)(offset + done));
        if (count <= 0)
            return count ? errno : ENODATA;
        done += (size_t)count;
    }
    return 0;
}

int base_file_write(int fd, size_t offset, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (count < 0)
            return errno;
        done += (size_t)count;
    }
    return 0;
}
