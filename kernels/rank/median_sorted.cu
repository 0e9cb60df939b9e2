/* A block sorts the samples of a tile, with their places. For each 32 of them in that order it then
 * makes a word for every output column, saying which lie in that column's windows, and the same for
 * every row. An output's window is the AND of two such words, and its median the middle set bit. */
#include "kernels/common/device.cuh"
#include "kernels/rank/median.h"

constexpr int WARPS = GP_SORTED_THREADS / 32, DIGITS = 256, OWN_ROWS = GP_SORTED_TILE / WARPS;
static_assert(DIGITS == GP_SORTED_THREADS && GP_SORTED_TILE == 32 && WARPS == 8,
              "a thread has one digit and a lane one column, and words are read in two fours");

struct block_tile {
    int item, y, x, height, width;
    int samples;
};

struct sort_workspace {
    unsigned counts[WARPS][DIGITS], totals[WARPS];
    /* Two sets, used in turn, of the columns' and the rows' words: one word from each warp. */
    gp_pack<unsigned, 4> words[2][2][WARPS / 4][GP_SORTED_TILE];
};

/* An entry has an ordinal in its upper half, and its row and column in its two lowest bytes. */
template <class Entry>
constexpr int ORDINAL_SHIFT = 4 * sizeof(Entry);

template <class Entry>
GP_DEVICE void gather(const gp_median_planes &planes, const block_tile &t, Entry *entries) {
    gp_median_args size = planes.size;
    gp_median_source source = gp_median_source_of(&planes.in, planes.items, t.item, size);
    int height = t.height + size.y - 1, width = t.width + size.x - 1;
    gp_dtype dtype = planes.in.dtype;
    for (int slice = 0; slice < size.z; slice++) {
        for (int y = threadIdx.x / 32; y < height; y += WARPS) {
            const char *row = gp_median_row(&source, slice, t.y + y);
            for (int x = threadIdx.x % 32; x < width; x += 32) {
                int column = gp_nearest(t.x + x - size.x / 2, planes.in.width);
                Entry ordinal = gp_median_ordinal(gp_word_at(row, dtype, column), dtype);
                entries[(slice * height + y) * width + x] =
                    ordinal << ORDINAL_SHIFT<Entry> | y << 8 | x;
            }
        }
    }
}

/* Turns the counts into the places where each warp's entries of each digit start. Returns whether
 * there is more than one digit. */
GP_DEVICE bool place_digits(sort_workspace &shared, unsigned samples) {
    unsigned digit = threadIdx.x, lane = digit % 32, total = 0;
    for (int warp = 0; warp < WARPS; warp++)
        total += shared.counts[warp][digit];
    unsigned end = total;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        unsigned before = __shfl_up_sync(GP_ALL_LANES, end, distance);
        end += lane >= distance ? before : 0;
    }
    if (lane == 31)
        shared.totals[digit / 32] = end;
    if (__syncthreads_or(total == samples))
        return false;
    unsigned start = end - total;
    for (unsigned warp = 0; warp < WARPS; warp++)
        start += warp < digit / 32 ? shared.totals[warp] : 0;
    for (int warp = 0; warp < WARPS; warp++) {
        unsigned count = shared.counts[warp][digit];
        shared.counts[warp][digit] = start;
        start += count;
    }
    __syncthreads();
    return true;
}

/* The next place for this lane's digit, handed out in the order of the lanes. */
GP_DEVICE unsigned claim_in_order(unsigned *places, unsigned digit, bool present) {
    unsigned peers = __ballot_sync(GP_ALL_LANES, present);
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        bool set = digit >> bit & 1;
        peers &= __ballot_sync(GP_ALL_LANES, set) ^ (set ? 0 : GP_ALL_LANES);
    }
    unsigned earlier = __popc(peers & ((1U << threadIdx.x % 32) - 1)), start = places[digit];
    __syncwarp();
    if (present && !earlier)
        places[digit] = start + __popc(peers);
    __syncwarp();
    return start + earlier;
}

/* One pass of a radix sort, in which each warp has a run of the entries. Returns false, having
 * moved nothing, if all have the same digit. Until a pass has moved them their order is free. */
template <class Entry>
GP_DEVICE bool sort_by_digit(sort_workspace &shared, const Entry *from, Entry *to, int samples,
                             int shift, bool keep_order) {
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int run = GP_CEIL_DIV(samples, GP_SORTED_THREADS) * 32;
    int begin = warp * run, end = min(begin + run, samples);
    unsigned *counts = shared.counts[warp];
    for (int digit = lane; digit < DIGITS; digit += 32)
        counts[digit] = 0;
    __syncwarp();
#pragma unroll 4
    for (int i = begin + lane; i < end; i += 32)
        atomicAdd(&counts[from[i] >> shift & 255], 1U);
    __syncthreads();
    if (!place_digits(shared, samples))
        return false;
    Entry next = from[min(begin + lane, samples - 1)];
    for (int i = begin + lane; i - lane < end; i += 32) {
        Entry entry = next;
        next = from[min(i + 32, samples - 1)];
        unsigned digit = entry >> shift & 255, place = 0;
        if (keep_order)
            place = claim_in_order(counts, digit, i < end);
        else if (i < end)
            place = atomicAdd(&counts[digit], 1U);
        if (i < end)
            to[place] = entry;
    }
    __syncthreads();
    return true;
}

GP_DEVICE unsigned bits_below(int bit) {
    return bit >= 32 ? ~0U : (1U << max(bit, 0)) - 1;
}

/* Each lane has a sample's place along one axis. Returns which of them output number `lane` sees,
 * by transposing the bits that say which outputs see each sample. */
GP_DEVICE unsigned seen_by_lane(int place, int window) {
    unsigned bits = bits_below(place + 1) & ~bits_below(place + 1 - window);
#pragma unroll
    for (int distance = 16; distance; distance /= 2) {
        unsigned low = GP_ALL_LANES / ((1U << distance) + 1);
        bool upper = threadIdx.x & distance;
        unsigned other = __shfl_xor_sync(GP_ALL_LANES, bits, distance), own = upper ? ~low : low;
        other = __funnelshift_l(other, other, upper ? 32 - distance : distance);
        bits = (bits & own) | (other & ~own);
    }
    return bits;
}

/* Adds the words bit by bit first, since counting runs at a quarter of the rate of logic. */
GP_DEVICE int count_bits(const unsigned (&words)[WARPS]) {
    auto carry = [](unsigned a, unsigned b, unsigned c) { return (a & b) | (c & (a | b)); };
    unsigned first = words[0] ^ words[1] ^ words[2], second = words[3] ^ words[4] ^ words[5];
    unsigned a = carry(words[0], words[1], words[2]), b = carry(words[3], words[4], words[5]);
    unsigned c = carry(first, second, words[6]);
    return __popc(words[7]) + __popc(first ^ second ^ words[6]) + 2 * __popc(a ^ b ^ c) +
           4 * __popc(carry(a, b, c));
}

/* One output's way through the sorted entries. */
struct median_search {
    int to_skip; /* set bits before the median; from `word` on, once that is known */
    int start;   /* of the entries that `word` stands for; -1 until it is known */
    unsigned word;

    __device__ __forceinline__ void pass(const unsigned (&words)[WARPS], int first) {
        int count = count_bits(words);
        if (count <= to_skip) {
            to_skip -= count;
            return;
        }
#pragma unroll
        for (int i = 0; i < WARPS; i++) {
            int own = __popc(words[i]);
            if (start < 0 && own > to_skip) {
                start = first + 32 * i;
                word = words[i];
            }
            to_skip -= start < 0 ? own : 0;
        }
    }

    __device__ __forceinline__ int position() const {
        int bit = 0;
#pragma unroll
        for (int step = 16; step; step /= 2)
            bit += __popc(word & ((1U << (bit + step)) - 1)) <= to_skip ? step : 0;
        return start + bit;
    }
};

template <class Entry>
GP_DEVICE void select_medians(sort_workspace &shared, const gp_median_planes &planes,
                              const block_tile &t, const Entry *sorted) {
    gp_median_args size = planes.size;
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, top = warp * OWN_ROWS;
    median_search searches[OWN_ROWS];
#pragma unroll
    for (int r = 0; r < OWN_ROWS; r++)
        searches[r] = {size.z * size.y * size.x / 2, lane < t.width && top + r < t.height ? -1 : 0,
                       0};
    Entry next = sorted[min((int)threadIdx.x, t.samples - 1)];
    for (int first = 0;; first += GP_SORTED_THREADS) {
        /* The last entry stands in for those past it, which no search reaches. */
        unsigned place = (unsigned)next;
        next = sorted[min(first + GP_SORTED_THREADS + (int)threadIdx.x, t.samples - 1)];
        auto &words = shared.words[first / GP_SORTED_THREADS % 2];
        words[0][warp / 4][lane].at[warp % 4] = seen_by_lane(place & 255, size.x);
        words[1][warp / 4][lane].at[warp % 4] = seen_by_lane(place >> 8 & 255, size.y);
        int unknown = 0;
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++)
            unknown |= searches[r].start;
        if (!__syncthreads_or(unknown < 0))
            break;
        gp_pack<unsigned, 4> column[] = {words[0][0][lane], words[0][1][lane]};
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            if (searches[r].start >= 0)
                continue;
            gp_pack<unsigned, 4> row[] = {words[1][0][top + r], words[1][1][top + r]};
            unsigned window[WARPS];
#pragma unroll
            for (int i = 0; i < WARPS; i++)
                window[i] = column[i / 4].at[i % 4] & row[i / 4].at[i % 4];
            searches[r].pass(window, first);
        }
    }
    gp_dtype dtype = planes.out.dtype;
#pragma unroll
    for (int r = 0; r < OWN_ROWS; r++)
        if (lane < t.width && top + r < t.height)
            gp_word_put(
                gp_view_row(&planes.out, t.item, t.y + top + r), dtype, t.x + lane,
                gp_median_word((uint32_t)(sorted[searches[r].position()] >> ORDINAL_SHIFT<Entry>),
                               dtype));
}

template <class Entry>
GP_DEVICE void median_tile(sort_workspace &shared, const gp_median_planes &planes,
                           const block_tile &t, Entry *entries, Entry *spare) {
    gather(planes, t, entries);
    __syncthreads();
    bool moved = false;
    for (int byte = 0; byte < (int)gp_dtype_bytes(planes.in.dtype); byte++) {
        if (!sort_by_digit(shared, entries, spare, t.samples, ORDINAL_SHIFT<Entry> + 8 * byte,
                           moved))
            continue;
        Entry *sorted = spare;
        spare = entries;
        entries = sorted;
        moved = true;
    }
    select_medians(shared, planes, t, entries);
    __syncthreads();
}

template <class Entry>
GP_DEVICE void median_tiles(const gp_sorted_kernel_args &a) {
    __shared__ sort_workspace shared;
    const gp_view &out = a.planes.out;
    gp_median_args size = a.planes.size;
    unsigned across = GP_CEIL_DIV(out.width, GP_SORTED_TILE);
    unsigned tiles = across * GP_CEIL_DIV(out.height, GP_SORTED_TILE);
    unsigned index = blockIdx.x;
    for (int item = 0;; index += gridDim.x) {
        item += index / tiles;
        index %= tiles;
        if (item >= a.item_count || out.map[item] < 0)
            return;
        block_tile t = {item,
                        (int)(index / across) * GP_SORTED_TILE,
                        (int)(index % across) * GP_SORTED_TILE,
                        0,
                        0,
                        0};
        t.height = min(out.height - t.y, (int)GP_SORTED_TILE);
        t.width = min(out.width - t.x, (int)GP_SORTED_TILE);
        t.samples = size.z * (t.height + size.y - 1) * (t.width + size.x - 1);
        /* Two calls, so that the compiler knows which memory each reads. */
        if (a.buffers) {
            Entry *own = (Entry *)a.buffers + 2 * (int64_t)a.capacity * blockIdx.x;
            median_tile(shared, a.planes, t, own, own + a.capacity);
        } else {
            median_tile(shared, a.planes, t, gp_shared<Entry>(), gp_shared<Entry>() + a.capacity);
        }
    }
}

GP_KERNEL(median_sorted_narrow, gp_sorted_kernel_args, GP_SORTED_THREADS, 4) {
    median_tiles<uint32_t>(a);
}

GP_KERNEL(median_sorted_wide, gp_sorted_kernel_args, GP_SORTED_THREADS, 4) {
    median_tiles<uint64_t>(a);
}
