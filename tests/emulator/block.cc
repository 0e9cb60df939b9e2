#include "tests/emulator/block.h"

#include <algorithm>
#include <condition_variable>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace gp_emulator {
namespace {

constexpr size_t stack_bytes = size_t{256} * 1024;

struct fiber {
    void *resume[5]; /* for __builtin_setjmp */
    bool started;
    uint3 index;
};

/* Where the blocks of a cooperative launch wait for each other. */
struct grid_meeting {
    std::mutex mutex;
    std::condition_variable changed;
    unsigned arrived = 0, ended = 0, round = 0;
};

/* Runs one block at a time. Runners and their stacks are kept for reuse by any host thread. */
struct runner {
    runner *next_idle;
    const launch *job;
    grid_meeting *meeting;
    char *shared_end;
    fiber scheduler, fibers[most_block_threads];
    warp warps[most_block_threads / warp_lanes];
    int warp_count, current;
    int barrier_line;
    votes gathered, counted;
};

constexpr int grid_barrier_line = -1;

__thread runner *active;
std::mutex idle_mutex;
runner *idle_runners;

[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char *format, ...) {
    fputs("CUDA emulator: ", stderr);
    if (active)
        fprintf(stderr, "kernel %s, block (%u, %u, %u), thread %d: ", active->job->code->name,
                blockIdx.x, blockIdx.y, blockIdx.z, active->current);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

/* The compiler's own jumps make no system call, and neither fortification nor the sanitizers
 * object when they change stacks. They may not share a function with their __builtin_setjmp. */
[[noreturn]] __attribute__((noinline)) void jump(fiber &to) {
    __builtin_longjmp(to.resume, 1);
}

void fiber_main();

__attribute__((noinline)) void start(fiber &to) {
    char *stack = map_guarded(stack_bytes);
    ucontext_t context;
    if (!stack || getcontext(&context))
        fault("no memory for a stack");
    context.uc_stack.ss_sp = stack;
    /* Staggered, or the tops of all stacks would compete for the same few cache lines. */
    context.uc_stack.ss_size = stack_bytes - size_t(active->current % 16) * 256;
    context.uc_link = nullptr;
    makecontext(&context, fiber_main, 0);
    to.started = true;
    setcontext(&context);
    fault("could not start a fiber");
}

__attribute__((noinline)) void transfer(fiber &from, fiber &to) {
    if (__builtin_setjmp(from.resume))
        return;
    if (!to.started)
        start(to);
    jump(to);
}

void suspend(runner &block) {
    transfer(block.fibers[block.current], block.scheduler);
}

warp &own_warp() {
    return active->warps[active->current / warp_lanes];
}

/* Not inlined: the next call may be on another host thread, where `active` lies elsewhere. */
__attribute__((noinline)) void run_thread() {
    runner &block = *active;
    block.job->code->entry(block.job->args);
    warp &lanes = own_warp();
    lanes.living &= ~(1U << lane());
    each_lane(lanes.gathering, [&](int i) { complete_collective(lanes, i); });
    suspend(block);
}

void fiber_main() {
    for (;;)
        run_thread();
}

/* Runs a warp's lanes as far as they can go alone. True if some only yielded. */
bool run_warp(runner &block, int index, bool backwards) {
    warp &lanes = block.warps[index];
    lanes.yielding = 0;
    for (;;) {
        unsigned ready = lanes.living & ~lanes.waiting & ~lanes.yielding;
        if (ready) {
            int next = backwards ? warp_lanes - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
            block.current = index * warp_lanes + next;
            threadIdx = block.fibers[block.current].index;
            transfer(block.scheduler, block.fibers[block.current]);
        } else if (lanes.converging) {
            complete_convergence(lanes);
        } else {
            return lanes.yielding;
        }
    }
}

void meet_other_blocks(grid_meeting &meeting, bool ending) {
    std::unique_lock lock(meeting.mutex);
    ++(ending ? meeting.ended : meeting.arrived);
    if (meeting.ended && meeting.arrived)
        fault("deadlock: a block has ended while another waits in gp_grid_sync");
    if (meeting.arrived == gridDim.x * gridDim.y * gridDim.z) {
        meeting.arrived = 0;
        meeting.round++;
        meeting.changed.notify_all();
    } else if (!ending) {
        meeting.changed.wait(lock, [&, round = meeting.round] { return meeting.round != round; });
    }
}

/* For when no thread can run. False if that is because all have ended. */
bool release_barrier(runner &block) {
    for (int i = 0; i < block.warp_count; i++) {
        warp &lanes = block.warps[i];
        if (lanes.gathering) {
            int stuck = __builtin_ctz(lanes.gathering);
            block.current = i * warp_lanes + stuck;
            fault("deadlock: not all lanes of mask %08x come to the same warp function",
                  lanes.requests[stuck].mask);
        }
        lanes.waiting = 0;
    }
    block.counted = block.gathered;
    block.gathered = {};
    if (block.counted.cast && block.barrier_line == grid_barrier_line)
        meet_other_blocks(*block.meeting, false);
    return block.counted.cast;
}

void *shared_of(const runner &block) {
    return block.shared_end - (block.job->shared_bytes + 15) / 16 * 16;
}

uint3 position(uint64_t index, uint3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y),
            unsigned(index / size.x / size.y)};
}

void run_block(runner &block, uint64_t index) {
    blockIdx = position(index, gridDim);
    int threads = int(blockDim.x * blockDim.y * blockDim.z);
    block.warp_count = (threads + warp_lanes - 1) / warp_lanes;
    for (int i = 0; i < block.warp_count; i++)
        block.warps[i].living = ~0U >> std::max((i + 1) * warp_lanes - threads, 0);
    char *shared = static_cast<char *>(shared_of(block));
    fill_with_rubbish(shared, block.shared_end - shared);

    /* Either order of threads hides some missing barriers, so blocks take turns. */
    bool backwards = index % 2, yielded;
    do {
        yielded = false;
        for (int i = 0; i < block.warp_count; i++)
            yielded |= run_warp(block, backwards ? block.warp_count - 1 - i : i, backwards);
    } while (yielded || release_barrier(block));
    if (block.meeting)
        meet_other_blocks(*block.meeting, true);
}

runner *take_runner() {
    std::lock_guard lock(idle_mutex);
    if (runner *block = idle_runners) {
        idle_runners = block->next_idle;
        return block;
    }
    char *shared = map_guarded(most_shared_bytes);
    if (!shared)
        fault("no memory for a block");
    auto *block = new runner();
    block->shared_end = shared + most_shared_bytes;
    block->scheduler.started = true;
    return block;
}

void run_blocks(const launch *job, uint64_t first, uint64_t end, grid_meeting *meeting) {
    runner *block = active = take_runner();
    block->job = job;
    block->meeting = meeting;
    gridDim = job->grid;
    blockDim = job->block;
    for (unsigned i = 0; i < blockDim.x * blockDim.y * blockDim.z; i++)
        block->fibers[i].index = position(i, blockDim);
    for (uint64_t index = first; index < end; index++)
        run_block(*block, index);
    active = nullptr;
    std::lock_guard lock(idle_mutex);
    block->next_idle = idle_runners;
    idle_runners = block;
}

size_t whole_pages(size_t bytes) {
    size_t page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

} // namespace

char *map_guarded(size_t bytes) {
    size_t guard = whole_pages(1), usable = whole_pages(bytes);
    void *all = mmap(nullptr, usable + 2 * guard, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
        return nullptr;
    char *inside = static_cast<char *>(all) + guard;
    if (mprotect(inside, usable, PROT_READ | PROT_WRITE) == 0)
        return inside + usable - bytes;
    munmap(all, usable + 2 * guard);
    return nullptr;
}

void unmap_guarded(char *memory, size_t bytes) {
    size_t guard = whole_pages(1), usable = whole_pages(bytes);
    munmap(memory + bytes - usable - guard, usable + 2 * guard);
}

void fill_with_rubbish(void *memory, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        static_cast<uint64_t *>(memory)[i] = (i + 1) * 0x9E3779B97F4A7C15;
}

void run_launch(const launch &job) {
    uint64_t blocks = uint64_t{job.grid.x} * job.grid.y * job.grid.z;
    if (!job.cooperative)
        return run_blocks(&job, 0, blocks, nullptr);
    grid_meeting meeting;
    std::vector<std::thread> others;
    for (uint64_t i = 1; i < blocks; i++)
        others.emplace_back(run_blocks, &job, i, i + 1, &meeting);
    run_blocks(&job, 0, 1, &meeting);
    for (std::thread &other : others)
        other.join();
}

int lane() {
    return active->current & (warp_lanes - 1);
}

void *dynamic_shared() {
    return shared_of(*active);
}

void yield() {
    own_warp().yielding |= 1U << lane();
    suspend(*active);
}

int64_t warp_collective(warp_op op, unsigned mask, int64_t value, int source) {
    warp &lanes = own_warp();
    int index = lane();
    unsigned bit = 1U << index;
    if (!(mask & bit))
        fault("a warp function's mask %08x leaves out the calling lane", mask);
    lanes.requests[index] = {op, mask, source, 0, value, 0};
    lanes.gathering |= bit;
    lanes.waiting |= bit;
    complete_collective(lanes, index);
    suspend(*active);
    return lanes.requests[index].result;
}

unsigned warp_converge(int line) {
    warp &lanes = own_warp();
    warp::request &own = lanes.requests[lane()];
    own.line = line;
    lanes.converging |= 1U << lane();
    lanes.waiting |= 1U << lane();
    suspend(*active);
    return unsigned(own.result);
}

votes block_barrier(bool vote, int line) {
    runner &block = *active;
    if (block.gathered.cast && block.barrier_line != line)
        fault("deadlock: threads wait at different barriers, on lines %d and %d (%d: gp_grid_sync)",
              block.barrier_line, line, grid_barrier_line);
    block.barrier_line = line;
    block.gathered.cast++;
    block.gathered.in_favour += vote;
    own_warp().waiting |= 1U << lane();
    suspend(block);
    return block.counted;
}

void grid_barrier() {
    if (!active->meeting)
        fault("gp_grid_sync needs a cooperative launch");
    block_barrier(false, grid_barrier_line);
}

/* The start of what -fsanitize=alignment passes to the handler below. */
struct source_place {
    const char *file;
    unsigned line;
};

/* Stands in for the sanitizer's library, which would not know the kernel's name. */
extern "C" void __ubsan_handle_type_mismatch_v1_abort(void *place, void *address) {
    const auto *at = static_cast<const source_place *>(place);
    fault("misaligned address %p at %s:%u", address, at->file, at->line);
}

} // namespace gp_emulator
