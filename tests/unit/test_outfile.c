#include "engine/base/pool.h"
#include "engine/formats/io/outfile.h"
#include "engine/formats/io/unnamed.h"
#include "tests/support/harness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static gp_error error;

/* Stands in for the C library's, throughout the test program, to play a bad disk on request. */
static enum { DISK_SOUND, DISK_HALTING, DISK_FULL } disk;

ssize_t pwritev(int descriptor, const struct iovec *pieces, int count, off_t offset) {
    static int calls;
    if (disk == DISK_SOUND)
        return pwritev2(descriptor, pieces, count, offset, 0);
    errno = disk == DISK_FULL ? ENOSPC : EINTR;
    if (disk == DISK_FULL || calls++ % 2)
        return -1;
    return pwrite(descriptor, pieces->iov_base, GP_MIN(pieces->iov_len, 2), offset);
}

static int names_here(void) {
    DIR *folder = opendir(".");
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count - 2;
}

static struct stat status_of(const char *path) {
    struct stat found;
    ck_assert_int_eq(lstat(path, &found), 0);
    return found;
}

static void save(const char *path, const char *text) {
    ck_assert_msg(gp_outfile_save(path, text, strlen(text), true, &error), "%s", error.text);
}

static void expect_refused(const char *path, const char *words) {
    ck_assert(!gp_outfile_save(path, "new", 3, false, &error));
    ck_assert_int_eq(error.status, GP_FAILED);
    ck_assert_msg(strstr(error.text, path) && strstr(error.text, words), "%s", error.text);
}

START_TEST(the_name_comes_last) {
    save("out", "old");
    for (int publish = 0; publish < 2; publish++) {
        gp_outfile *file = gp_outfile_open("out", false, &error);
        uint64_t offset;
        ck_assert(gp_outfile_reserve(file, 1 << 20, &error));
        ck_assert(gp_outfile_write(file, "cd", 2, 2, &error));
        ck_assert(gp_outfile_write(file, "ab", 2, 0, &error));
        ck_assert(gp_outfile_append(file, "e", 1, &offset, &error));
        ck_assert(offset == 4 && gp_outfile_bytes(file) == 5);
        ck_assert_str_eq(test_read_text("out"), "old");
        ck_assert(!publish || gp_outfile_publish(file, &error));
        gp_outfile_close(file);
        ck_assert_str_eq(test_read_text("out"), publish ? "abcde" : "old");
        ck_assert_int_eq(names_here(), 1);
    }
    ck_assert_int_eq(status_of("out").st_size, 5);
}
END_TEST

START_TEST(folders_are_made_and_permissions_kept) {
    umask(027);
    save("a/b//./c/out", "");
    ck_assert_int_eq(status_of("a/b").st_mode & 0777, 0750);
    ck_assert_int_eq(status_of("a/b/c/out").st_mode & 0777, 0640);
    ck_assert_int_eq(chmod("a/b/c/out", 0600), 0);
    char here[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(here, sizeof here));
    save(test_printf("%s/a/d/../b/c/out", here), "again");
    ck_assert_int_eq(status_of("a/b/c/out").st_mode & 0777, 0600);
    ck_assert_str_eq(test_read_text("a/b/c/out"), "again");
}
END_TEST

START_TEST(links_are_followed_and_stay) {
    ck_assert(mkdir("a", 0777) == 0 && symlink("../b/real", "a/second") == 0);
    ck_assert_int_eq(symlink("a/second", "first"), 0);
    save("first", "dangling");
    save("first", "existing");
    ck_assert(S_ISLNK(status_of("first").st_mode) && S_ISLNK(status_of("a/second").st_mode));
    ck_assert_str_eq(test_read_text("b/real"), "existing");
    ck_assert_int_eq(symlink("loop", "loop"), 0);
    expect_refused("loop", "symbolic links");
}
END_TEST

START_TEST(what_is_in_the_way_is_named) {
    save("folder/file", "old");
    expect_refused("folder", "is a folder");
    expect_refused("folder/", "is a folder");
    expect_refused("folder/file/out", "needs a folder");
    expect_refused("", "No such file");
    expect_refused(test_printf("%0256d", 0), "too long");
    ck_assert_int_eq(chmod("folder/file", 0444), 0);
    if (access("folder/file", W_OK) != 0) /* the superuser may write anything */
        expect_refused("folder/file", "read-only");
    ck_assert_str_eq(test_read_text("folder/file"), "old");
}
END_TEST

START_TEST(the_longest_name_can_be_replaced) {
    const char *name = test_printf("%0255d", 0);
    save(name, "old");
    save(name, "new");
    ck_assert_str_eq(test_read_text(name), "new");
    ck_assert_int_eq(names_here(), 1);
}
END_TEST

START_TEST(pipes_and_descriptors_are_written_not_replaced) {
    char got[8] = "";
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    save("pipe", "piped");
    ck_assert_int_eq(read(reader, got, sizeof got), 5);
    ck_assert_str_eq(got, "piped");
    ck_assert(S_ISFIFO(status_of("pipe").st_mode));

    int redirected = open("log", O_WRONLY | O_CREAT, 0600);
    ck_assert_int_eq(write(redirected, "<", 1), 1);
    save(test_printf("/dev/fd/%d", redirected), "middle");
    ck_assert_int_eq(write(redirected, ">", 1), 1);
    ck_assert_str_eq(test_read_text("log"), "<middle>");
    close(reader);
    close(redirected);
}
END_TEST

START_TEST(short_and_interrupted_writes_go_on) {
    gp_outfile *file = gp_outfile_open("out", false, &error);
    struct iovec pieces[] = {{"abcde", 5}, {"", 0}, {"fg", 2}, {"hij", 3}};
    disk = DISK_HALTING;
    bool written = gp_outfile_gather(file, pieces, TEST_COUNT(pieces), 0, &error);
    disk = DISK_SOUND;
    ck_assert(written && gp_outfile_publish(file, &error));
    gp_outfile_close(file);
    ck_assert_str_eq(test_read_text("out"), "abcdefghij");
}
END_TEST

START_TEST(want_of_room_leaves_the_old_file) {
    save("out", "old");
    disk = DISK_FULL;
    expect_refused("out", "free some space");
    disk = DISK_SOUND;

    enum { LIMIT = 1 << 20 };
    struct rlimit before;
    ck_assert(getrlimit(RLIMIT_FSIZE, &before) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, before.rlim_max}), 0);
    void *data = test_alloc(LIMIT + 1);
    ck_assert(!gp_outfile_save("out", data, LIMIT + 1, false, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "ulimit -f"));
    ck_assert_str_eq(test_read_text("out"), "old");
    ck_assert_int_eq(names_here(), 1);

    /* Space claimed ahead must not count against a file that fits. */
    gp_outfile *file = gp_outfile_open("out", false, &error);
    for (int i = 0; i < 16; i++)
        ck_assert(gp_outfile_append(file, data, LIMIT / 16, NULL, &error));
    ck_assert(gp_outfile_publish(file, &error));
    gp_outfile_close(file);
    ck_assert_int_eq(status_of("out").st_size, LIMIT);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &before), 0);
}
END_TEST

START_TEST(a_hopeless_size_is_refused_at_once) {
    int probe = open("probe", O_WRONLY | O_CREAT, 0600);
    bool can_tell = fallocate(probe, FALLOC_FL_KEEP_SIZE, 0, 1) == 0;
    close(probe);
    gp_outfile *file = gp_outfile_open("out", false, &error);
    ck_assert_int_eq(gp_outfile_reserve(file, 1ULL << 60, &error), !can_tell);
    ck_assert(!can_tell || strstr(error.text, "no room for 1.0 EiB: cannot write out: No space"));
    gp_outfile_close(file);
}
END_TEST

enum { APPENDS = 2000, APPEND_BYTES = 8 };

typedef struct {
    gp_outfile *file;
    uint64_t offsets[APPENDS];
} appending;

static bool append_number(void *context, int64_t index, gp_error *failure) {
    appending *work = context;
    char text[32];
    snprintf(text, sizeof text, "%7d\n", (int)index);
    return gp_outfile_append(work->file, text, APPEND_BYTES, &work->offsets[index], failure);
}

START_TEST(threads_append_without_overlap) {
    gp_pool *pool = gp_pool_create(4, &error);
    appending work = {gp_outfile_open("out", false, &error)};
    ck_assert(gp_pool_for(pool, APPENDS, append_number, &work, &error));
    ck_assert(gp_outfile_publish(work.file, &error));
    gp_outfile_close(work.file);
    gp_pool_destroy(pool);
    const char *text = test_read_text("out");
    ck_assert_int_eq(status_of("out").st_size, APPENDS * APPEND_BYTES);
    for (int i = 0; i < APPENDS; i++)
        ck_assert_int_eq(strtol(text + work.offsets[i], NULL, 10), i);
}
END_TEST

static gp_unnamed hidden_file(const char *text) {
    gp_unnamed unnamed = {.folder = AT_FDCWD, .name = "out", .descriptor = -1};
    ck_assert(gp_unnamed_open_hidden(&unnamed));
    ck_assert_int_eq(write(unnamed.descriptor, text, strlen(text)), (ssize_t)strlen(text));
    return unnamed;
}

START_TEST(hidden_drafts_of_one_name_keep_apart) {
    gp_unnamed first = hidden_file("first"), second = hidden_file("second");
    gp_unnamed dropped = hidden_file("dropped");
    gp_unnamed_close(&dropped);
    save("out", "unnamed");
    save("out", "unnamed again");
    ck_assert(gp_unnamed_publish(&second));
    ck_assert_str_eq(test_read_text("out"), "second");
    ck_assert(gp_unnamed_publish(&first));
    gp_unnamed_close(&first);
    gp_unnamed_close(&second);
    ck_assert_str_eq(test_read_text("out"), "first");
    ck_assert_int_eq(names_here(), 1);
}
END_TEST

START_TEST(a_killed_attempt_is_cleared_by_the_next) {
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 2; i++)
            gp_unnamed_open_hidden(
                &(gp_unnamed){.folder = AT_FDCWD, .name = "out", .descriptor = -1});
        raise(SIGKILL);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_int_eq(names_here(), 2);
    gp_unnamed next = hidden_file("whole");
    ck_assert(gp_unnamed_publish(&next));
    gp_unnamed_close(&next);
    ck_assert_str_eq(test_read_text("out"), "whole");
    ck_assert_int_eq(names_here(), 1);
}
END_TEST

/* As when another machine, to which the lock is invisible, starts on the same output. */
START_TEST(a_draft_that_was_taken_over_is_not_published) {
    gp_unnamed loser = hidden_file("loser");
    ck_assert_int_eq(unlink(loser.hidden), 0);
    gp_unnamed winner = hidden_file("winner");
    ck_assert_str_eq(loser.hidden, winner.hidden);
    ck_assert(!gp_unnamed_publish(&loser));
    gp_unnamed_close(&loser);
    ck_assert(gp_unnamed_publish(&winner));
    gp_unnamed_close(&winner);
    ck_assert_str_eq(test_read_text("out"), "winner");
}
END_TEST

static bool race_to_save(void *context, int64_t index, gp_error *failure) {
    (void)context;
    if (index % 2)
        return gp_outfile_save("out", "whole", 5, false, failure);
    gp_unnamed unnamed = {.folder = AT_FDCWD, .name = "out", .descriptor = -1};
    bool ok = gp_unnamed_open_hidden(&unnamed) && write(unnamed.descriptor, "whole", 5) == 5 &&
              gp_unnamed_publish(&unnamed);
    if (!ok)
        gp_fail_errno(failure, "unnamed");
    gp_unnamed_close(&unnamed);
    return ok;
}

START_TEST(racing_writers_all_succeed) {
    gp_pool *pool = gp_pool_create(6, &error);
    ck_assert_msg(gp_pool_for(pool, 600, race_to_save, NULL, &error), "%s", error.text);
    gp_pool_destroy(pool);
    ck_assert_str_eq(test_read_text("out"), "whole");
    ck_assert_int_eq(names_here(), 1);
}
END_TEST

enum { LARGE_PIECES = 24, LARGE_PIECE_BYTES = (2 << 20) + 1234 };

static bool write_large_piece(void *file, int64_t index, gp_error *failure) {
    char *piece = malloc(LARGE_PIECE_BYTES);
    if (!piece)
        return gp_fail_memory(failure);
    memset(piece, 'A' + (int)index, LARGE_PIECE_BYTES);
    struct iovec halves[] = {{piece, 77}, {piece + 77, LARGE_PIECE_BYTES - 77}};
    bool ok = gp_outfile_gather(file, halves, 2, (uint64_t)index * LARGE_PIECE_BYTES, failure);
    free(piece);
    return ok;
}

/* Threads that find the file busy write through a mapping, where the file system suits that. */
START_TEST(large_writes_side_by_side_all_arrive) {
    size_t bytes = (size_t)LARGE_PIECES * LARGE_PIECE_BYTES;
    gp_pool *pool = gp_pool_create(6, &error);
    gp_outfile *file = gp_outfile_open("out", false, &error);
    ck_assert(pool && file && gp_outfile_reserve(file, bytes + 5000, &error));
    ck_assert(gp_pool_for(pool, LARGE_PIECES, write_large_piece, file, &error));
    ck_assert(gp_outfile_publish(file, &error));
    gp_outfile_close(file);
    gp_pool_destroy(pool);
    const char *text = test_read_text("out");
    size_t right = 0;
    while (text[right] == 'A' + (int)(right / LARGE_PIECE_BYTES))
        right++;
    ck_assert_uint_eq(right, bytes);
}
END_TEST

TEST_SUITE(outfile, TEST_HOST) {
    tcase_add_test(tests, large_writes_side_by_side_all_arrive);
    tcase_add_test(tests, the_name_comes_last);
    tcase_add_test(tests, folders_are_made_and_permissions_kept);
    tcase_add_test(tests, links_are_followed_and_stay);
    tcase_add_test(tests, what_is_in_the_way_is_named);
    tcase_add_test(tests, the_longest_name_can_be_replaced);
    tcase_add_test(tests, pipes_and_descriptors_are_written_not_replaced);
    tcase_add_test(tests, short_and_interrupted_writes_go_on);
    tcase_add_test(tests, want_of_room_leaves_the_old_file);
    tcase_add_test(tests, a_hopeless_size_is_refused_at_once);
    tcase_add_test(tests, threads_append_without_overlap);
    tcase_add_test(tests, hidden_drafts_of_one_name_keep_apart);
    tcase_add_test(tests, a_killed_attempt_is_cleared_by_the_next);
    tcase_add_test(tests, a_draft_that_was_taken_over_is_not_published);
    tcase_add_test(tests, racing_writers_all_succeed);
}
