/* A file is named KEY.tables, in hexadecimal, and is in the machine's own byte order:
 *
 *     checksum | size of each section | each section, aligned to ALIGNMENT
 *
 * The checksum covers the key, the sizes and the sections. A file gets its name only when it is
 * whole, and is never written again, so one that is mapped stays sound even if it is evicted. */
#include "path/table_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "marchland/path.h"

enum { ALIGNMENT = 4096, MAX_SECTIONS = 31, KEY_DIGITS = 16, HASH_LANES = 8 };
#define SUFFIX ".tables"

typedef struct {
    uint64_t checksum, sizes[MAX_SECTIONS];
} header;

static uint64_t aligned(uint64_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

/* Several words at a time, since ml_hash_bytes would be most of a warm start. */
static uint64_t hash_section(ml_section section) {
    uint64_t lanes[HASH_LANES] = {0}, word;
    const char *at = section.data;
    size_t left = section.size;
    for (; left >= sizeof lanes; left -= sizeof lanes)
#pragma GCC unroll 8
        for (int i = 0; i < HASH_LANES; i++, at += sizeof word) {
            memcpy(&word, at, sizeof word);
            lanes[i] = (lanes[i] ^ word) * ML_GOLDEN + 1;
            lanes[i] ^= lanes[i] >> 29;
        }
    return ml_hash_pair(ml_hash_bytes(lanes, sizeof lanes), ml_hash_bytes(at, left));
}

static uint64_t checksum(uint64_t key, const ml_section *sections, int count) {
    for (int i = 0; i < count; i++)
        key = ml_hash_pair(key + sections[i].size, hash_section(sections[i]));
    return key;
}

static bool name_file(char path[PATH_MAX], const char *folder, uint64_t key, const char *ending) {
    return *folder &&
           snprintf(path, PATH_MAX, "%s/%016" PRIx64 SUFFIX "%s", folder, key, ending) < PATH_MAX;
}

static bool find_sections(ml_section file, uint64_t key, ml_section *sections, int count) {
    const header *head = file.data;
    ml_section found[MAX_SECTIONS];
    uint64_t at = ALIGNMENT;
    if (file.size % ALIGNMENT) return false;
    for (int i = 0; i < count; at += aligned(head->sizes[i++])) {
        if (head->sizes[i] > file.size - at) return false;
        found[i] = (ml_section){(char *)file.data + at, head->sizes[i]};
    }
    if (at != file.size || checksum(key, found, count) != head->checksum) return false;
    memcpy(sections, found, (size_t)count * sizeof *found);
    return true;
}

ml_section ml_table_cache_load(const char *folder, uint64_t key, ml_section *sections, int count) {
    char path[PATH_MAX];
    int fd = name_file(path, folder, key, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return (ml_section){0};
    struct stat status;
    ml_section file = {MAP_FAILED, fstat(fd, &status) == 0 ? (size_t)status.st_size : 0};
    if (file.size) file.data = mmap(NULL, file.size, PROT_READ, MAP_SHARED, fd, 0);
    futimens(fd, NULL); /* its time is that of its last use */
    close(fd);
    if (file.size) {
        if (file.data == MAP_FAILED) return (ml_section){0};
#ifdef MADV_HUGEPAGE
        madvise(file.data, file.size, MADV_HUGEPAGE);
#endif
        if (find_sections(file, key, sections, count)) return file;
        ml_table_cache_unload(file);
    }
    unlink(path);
    return (ml_section){0};
}

void ml_table_cache_page_out(ml_section section) {
    /* Pages may be larger than ALIGNMENT. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)section.data % page;
    if (section.size > skipped)
        madvise((char *)section.data + skipped, (section.size - skipped) / page * page,
                MADV_DONTNEED);
}

void ml_table_cache_unload(ml_section file) { munmap(file.data, file.size); }

/* This takes in what a writer that died has left. Other files in the folder are not ours. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Adds up the sizes of the files, and names the least recently used. */
static uint64_t survey(DIR *listing, char oldest[NAME_MAX + 1]) {
    uint64_t total = 0;
    struct timespec least = {0};
    *oldest = '\0';
    rewinddir(listing);
    for (struct dirent *item; (item = readdir(listing));) {
        struct stat status;
        if (!is_ours(item->d_name) ||
            fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        total += (uint64_t)status.st_size;
        if (*oldest && !is_before(status.st_mtim, least)) continue;
        least = status.st_mtim;
        snprintf(oldest, NAME_MAX + 1, "%s", item->d_name);
    }
    return total;
}

static bool make_room(const char *folder, uint64_t size) {
    DIR *listing = opendir(folder);
    if (!listing) return false;
    bool ok = true;
    for (char oldest[NAME_MAX + 1]; ok && survey(listing, oldest) + size > ML_ROUTER_CACHE_BYTES;)
        ok = unlinkat(dirfd(listing), oldest, 0) == 0 || errno == ENOENT;
    closedir(listing);
    return ok;
}

static void make_folders(const char *folder) {
    ML_SCOPED char *path = ml_strdup(folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    mkdir(path, 0777);
}

static bool write_at(int fd, ml_section bytes, uint64_t at) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t wrote =
            pwrite(fd, (char *)bytes.data + done, bytes.size - done, (off_t)(at + done));
        if (wrote <= 0 && errno != EINTR) return false;
        done += (size_t)ML_MAX(wrote, 0);
    }
    return true;
}

static bool write_file(int fd, uint64_t key, const ml_section *sections, int count, uint64_t size) {
    header head = {.checksum = checksum(key, sections, count)};
    uint64_t at = ALIGNMENT;
    if (ftruncate(fd, (off_t)size) != 0) return false; /* so that other writers allow for it */
    for (int i = 0; i < count; at += aligned(sections[i++].size)) {
        head.sizes[i] = sections[i].size;
        if (!write_at(fd, sections[i], at)) return false;
    }
    return write_at(fd, (ml_section){&head, sizeof head}, 0);
}

/* A write past the process's limit would end it with SIGXFSZ. */
static bool may_write(uint64_t size) {
    struct rlimit limit;
    return size <= ML_ROUTER_CACHE_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur;
}

void ml_table_cache_store(const char *folder, uint64_t key, const ml_section *sections, int count) {
    char path[PATH_MAX], draft[PATH_MAX], unique[32];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(unique, sizeof unique, ".%d.%ld", (int)getpid(), now.tv_nsec);
    uint64_t size = ALIGNMENT;
    for (int i = 0; i < count; i++) size += aligned(sections[i].size);
    if (!name_file(draft, folder, key, unique) || !name_file(path, folder, key, "")) return;
    if (!may_write(size) || access(path, F_OK) == 0) return;
    make_folders(folder);
    int fd =
        make_room(folder, size) ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (fd < 0) return;
    bool written = write_file(fd, key, sections, count, size);
    written &= close(fd) == 0;
    /* Of writers that race, the first keeps the name, so that all of them map one file. */
    if (written && link(draft, path) != 0 && errno != EEXIST) rename(draft, path);
    unlink(draft);
}
