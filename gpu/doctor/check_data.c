#include <errno.h>

#include "gpu/doctor/checks.h"

/* Less than this part of the disk or of data-size is worth a warning. */
enum { NEARLY_FULL_DIVISOR = 20 };

static bool is_unusable(const struct gpu_data_facts *data, struct gpu_check *check)
{
    int error = data->open_error ? data->open_error : data->write_error;
    if (data->is_too_new) {
        DETAIL("A newer gpuserve wrote %s, so this one will not start on it.", data->path);
        FIX("Upgrade gpuserve, or give data-dir another folder.");
    } else if (data->has_unreadable_format) {
        DETAIL("%s/format.json cannot be read, or is not gpuserve's.", data->path);
        FIX("Check who may read that file, restore it from a backup, or use another folder.");
    } else if (error) {
        DETAIL("%s cannot be %s by this user: %s.", data->path,
               data->is_absent    ? "created"
               : data->open_error ? "opened"
                                  : "written",
               strerror(error));
        FIX(error == EROFS ? "Mount it for writing. A unit or a container needs its own drop-in or "
                             "volume for that."
                           : "Make it a folder that the daemon's user owns, and run the doctor as "
                             "that user.");
    } else if (data->broken_error) {
        DETAIL("A change to %s could be neither finished nor undone: %s. It takes no more.",
               data->path, strerror(data->broken_error));
        FIX("Look for disk errors in dmesg, repair the disk, and restart gpuserve.");
    } else if (data->damaged_count) {
        DETAIL("%s has %zu damaged %s. The last that was found: %s", data->path,
               data->damaged_count, data->damaged_count > 1 ? "columns or manifests" : "file",
               data->damage);
        FIX("Restore those files from a backup, or replace or delete their vectors and tables.");
    }
    return check->fix[0];
}

enum gpu_verdict gpu_check_data_folder(const struct gpu_facts *facts, struct gpu_check *check)
{
    const struct gpu_data_facts *data = &facts->data;
    if (!data->path) {
        DETAIL("data-dir is not set, so vectors and tables last only until a restart.");
        return GPU_CHECK_SKIP;
    }
    if (is_unusable(data, check))
        return GPU_CHECK_FAIL;
    DETAIL("%s can be %s, and its disk has %.1f GiB free.", data->path,
           data->is_absent ? "created" : "written", (double)data->free_bytes / 0x1p30);
    if (data->is_in_memory || data->is_overlay) {
        DETAIL(data->is_in_memory ? " It is in memory, so a reboot loses it."
                                  : " It is on an overlay, so it goes with the container.");
        FIX("Put data-dir on a disk, or in a container on a volume.");
    } else if (data->free_bytes < data->total_bytes / NEARLY_FULL_DIVISOR) {
        DETAIL(" That is nearly full.");
        FIX("Free some space, or delete vectors and tables.");
    }
    if (data->used_bytes + data->limit_bytes / NEARLY_FULL_DIVISOR > data->limit_bytes &&
        data->limit_bytes) {
        DETAIL(" It holds %zu of the %zu bytes that data-size allows.", data->used_bytes,
               data->limit_bytes);
        FIX("%sDelete vectors and tables, or raise data-size.", check->fix[0] ? " " : "");
    }
    return check->fix[0] ? GPU_CHECK_WARN : GPU_CHECK_OK;
}
