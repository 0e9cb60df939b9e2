/* The results of operations that a warp's lanes do together. */
#include "tests/emulator/block.h"

#include <algorithm>

namespace gp_emulator {
namespace {

/* What a shuffle reads from a lane that takes no part, which CUDA leaves undefined. */
constexpr int64_t absent_value = 0x5BADBAD55BADBAD5;

template <class Test>
unsigned lanes_where(const warp &lanes, unsigned among, Test test) {
    unsigned found = 0;
    each_lane(among, [&](int i) { found |= unsigned{test(lanes.requests[i])} << i; });
    return found;
}

int64_t combine(warp_op op, int64_t a, int64_t b) {
    switch (op) {
    case warp_op::add:
        return a + b;
    case warp_op::min:
        return std::min(a, b);
    case warp_op::max:
        return std::max(a, b);
    case warp_op::bit_and:
        return a & b;
    case warp_op::bit_xor:
        return a ^ b;
    default:
        return a | b;
    }
}

int64_t common_result(const warp &lanes, unsigned members, warp_op op) {
    if (op == warp_op::meet)
        return members;
    if (op == warp_op::ballot)
        return lanes_where(lanes, members, [](auto &other) { return other.value != 0; });
    int64_t result = lanes.requests[__builtin_ctz(members)].value;
    each_lane(members & (members - 1),
              [&](int i) { result = combine(op, result, lanes.requests[i].value); });
    return result;
}

int64_t own_result(const warp &lanes, unsigned members, const warp::request &own) {
    if (own.op == warp_op::match)
        return lanes_where(lanes, members, [&](auto &other) { return other.value == own.value; });
    return members >> own.source & 1 ? lanes.requests[own.source].value : absent_value;
}

} // namespace

void complete_collective(warp &lanes, int index) {
    const warp::request &own = lanes.requests[index];
    unsigned members = own.mask & lanes.living;
    auto differs = [&](auto &other) { return other.op != own.op || other.mask != own.mask; };
    if (members & ~lanes.gathering || lanes_where(lanes, members, differs))
        return;
    bool individual = own.op == warp_op::shuffle || own.op == warp_op::match;
    int64_t common = individual ? 0 : common_result(lanes, members, own.op);
    each_lane(members, [&](int i) {
        lanes.requests[i].result =
            individual ? own_result(lanes, members, lanes.requests[i]) : common;
    });
    lanes.gathering &= ~members;
    lanes.waiting &= ~members;
}

void complete_convergence(warp &lanes) {
    each_lane(lanes.converging, [&](int i) {
        warp::request &own = lanes.requests[i];
        own.result = lanes_where(lanes, lanes.converging,
                                 [&](auto &other) { return other.line == own.line; });
    });
    lanes.waiting &= ~lanes.converging;
    lanes.converging = 0;
}

} // namespace gp_emulator
