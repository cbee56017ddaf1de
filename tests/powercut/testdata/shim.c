// A library for LD_PRELOAD that notes how to undo each write that has not been synced. powercut.go reads the notes.
//
// For each file under $POWERCUT_DISK, the folder $POWERCUT_DISK.undo has a hard link named after its inode, which
// follows it through renames, and a log of what its writes have replaced. A sync empties the log. A lock on the log
// keeps the two in step among threads and processes.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// A sync takes this long, so that a cut can fall between a write and its sync.
#define SYNC_MICROSECONDS 500

// The bytes that were replaced follow it, with zeros for those beyond the file's end.
struct record {
	int64_t size, offset, length;
};

static void require(int holds, const char *what) {
	if (!holds) {
		perror(what);
		abort();
	}
}

// open_log gives a file's log, locked until it is closed, or -1 if the file is not on the disk.
static int open_log(int fd) {
	const char *disk = getenv("POWERCUT_DISK");
	char self[32], path[PATH_MAX] = {0};
	struct stat file;
	if (!disk || fstat(fd, &file) || !S_ISREG(file.st_mode)) return -1;
	snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
	if (readlink(self, path, sizeof path - 1) < 0 || strncmp(path, disk, strlen(disk)) || path[strlen(disk)] != '/') {
		return -1;
	}
	int end = snprintf(path, sizeof path, "%s.undo/%ju", disk, (uintmax_t)file.st_ino);
	if (linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) && errno != EEXIST) {
		require(file.st_nlink == 0 || errno == ENOENT, "powercut: link");
		return -1; // The file has been deleted.
	}
	strcpy(path + end, ".log");
	int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	require(log >= 0, "powercut: open a log");
	while (flock(log, LOCK_EX)) require(errno == EINTR, "powercut: lock a log");
	return log;
}

enum { AT_POSITION = -1, TO_THE_END = -1 };

// note logs a range that is about to change. It returns what open_log does.
static int note(int fd, int64_t offset, int64_t length) {
	int before = errno, log = open_log(fd);
	if (log < 0) return errno = before, log;
	struct stat file;
	require(!fstat(fd, &file), "powercut: stat");
	int flags = fcntl(fd, F_GETFL);
	if (offset == AT_POSITION) offset = flags & O_APPEND ? file.st_size : lseek(fd, 0, SEEK_CUR);
	if (length == TO_THE_END) length = file.st_size > offset ? file.st_size - offset : 0;
	int64_t whole = sizeof(struct record) + length;
	struct record *r = calloc(1, whole);
	require(r != NULL, "powercut: allocate");
	*r = (struct record){file.st_size, offset, length};
	// Closing a second descriptor would drop the process's locks on the file, so there is one only if there must be.
	char self[32];
	snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
	int from = (flags & O_ACCMODE) == O_WRONLY ? open(self, O_RDONLY | O_CLOEXEC) : fd;
	require(pread(from, r + 1, length, offset) >= 0, "powercut: read");
	if (from != fd) close(from);
	require(syscall(SYS_write, log, r, whole) == whole, "powercut: write a log");
	free(r);
	return errno = before, log;
}

static ssize_t done(int log, ssize_t result) {
	int after = errno;
	if (log >= 0) close(log);
	return errno = after, result;
}

static int64_t total(const struct iovec *parts, int count) {
	int64_t length = 0;
	while (count--) length += parts[count].iov_len;
	return length;
}

#define NOTED(type, name, parameters, arguments, offset, length) \
	type name parameters {                                       \
		static __typeof__(name) *real;                           \
		if (!real) real = dlsym(RTLD_NEXT, #name);               \
		int log = note(fd, offset, length);                      \
		return done(log, real arguments);                        \
	}

NOTED(ssize_t, write, (int fd, const void *p, size_t n), (fd, p, n), AT_POSITION, n)
NOTED(ssize_t, pwrite, (int fd, const void *p, size_t n, off_t at), (fd, p, n, at), at, n)
NOTED(ssize_t, pwrite64, (int fd, const void *p, size_t n, off64_t at), (fd, p, n, at), at, n)
NOTED(ssize_t, pwritev, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at), at, total(v, n))
NOTED(ssize_t, pwritev64, (int fd, const struct iovec *v, int n, off64_t at), (fd, v, n, at), at, total(v, n))
NOTED(int, ftruncate, (int fd, off_t at), (fd, at), at, TO_THE_END)
NOTED(int, ftruncate64, (int fd, off64_t at), (fd, at), at, TO_THE_END)

// The real disk is not asked, since it loses nothing here.
int fsync(int fd) {
	int log = getenv("POWERCUT_IGNORE_SYNCS") ? -1 : open_log(fd);
	if (log >= 0 && lseek(log, 0, SEEK_END) > 0) {
		usleep(SYNC_MICROSECONDS);
		require(!syscall(SYS_ftruncate, log, 0), "powercut: empty a log");
	}
	return done(log, 0);
}

int fdatasync(int fd) { return fsync(fd); }
