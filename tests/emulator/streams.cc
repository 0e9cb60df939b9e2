/* The stand-in driver's streams, events and graphs. Work is done before the call that enqueues it
 * returns, so a missing wait goes unnoticed. A capture covers one stream, and holds no events. */
#include "tests/emulator/driver.h"

#include <chrono>
#include <set>
#include <thread>
#include <vector>

using namespace gp_emulator;

using work_list = std::vector<std::function<void()>>;

struct CUstream_st {
    work_list captured;
    CUstreamCaptureMode mode;
    std::thread::id capturer;
    bool invalidated;
    ~CUstream_st();
};

struct CUevent_st {
    bool timed, recorded;
    std::chrono::steady_clock::time_point time;
};

struct CUgraph_st {
    work_list work;
};

struct CUgraphExec_st {
    work_list work;
};

namespace {

/* Never destroyed, so that it serves the program's exit handlers. */
auto &capturing = *new std::set<CUstream>;

bool is_stream(CUstream stream) {
    return !stream || is_live(resource::stream, stream);
}

/* For calls that a capture cannot hold, which invalidate it. */
CUresult check_outside_capture(const call &entered, CUstream stream) {
    GP_REQUIRE(is_stream(stream), CUDA_ERROR_INVALID_HANDLE);
    if (!capturing.count(stream))
        return CUDA_SUCCESS;
    stream->invalidated = true;
    return entered.refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "is given a capturing stream");
}

} // namespace

CUstream_st::~CUstream_st() {
    capturing.erase(this);
}

bool gp_emulator::disturb_captures() {
    bool disturbed = false;
    for (CUstream stream : capturing) {
        bool own = stream->capturer == std::this_thread::get_id();
        if (stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
            (stream->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && own))
            disturbed = stream->invalidated = true;
    }
    return disturbed;
}

CUresult gp_emulator::enqueue(call &entered, CUstream stream, const std::function<void()> &work) {
    GP_REQUIRE(is_stream(stream), CUDA_ERROR_INVALID_HANDLE);
    if (capturing.count(stream)) {
        GP_REQUIRE(!stream->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        stream->captured.push_back(work);
    } else {
        entered.lock.unlock();
        work();
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
    GP_ENTER(needs_context);
    return create(resource::stream, stream);
}

CUresult cuStreamDestroy(CUstream stream) {
    GP_ENTER(only_frees);
    return destroy(entered, resource::stream, stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
    GP_ENTER(needs_context | needs_no_capture);
    return check_outside_capture(entered, stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::event, event), CUDA_ERROR_INVALID_HANDLE);
    return check_outside_capture(entered, stream);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::stream, stream), CUDA_ERROR_INVALID_HANDLE);
    GP_REQUIRE(!capturing.count(stream), CUDA_ERROR_ILLEGAL_STATE);
    capturing.insert(stream);
    stream->captured.clear();
    stream->mode = mode;
    stream->capturer = std::this_thread::get_id();
    stream->invalidated = false;
    return CUDA_SUCCESS;
}

/* Ends the capture even when it fails. */
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    call entered(__func__, needs_context);
    bool was_capturing = capturing.erase(stream);
    *graph = nullptr;
    if (entered.status != CUDA_SUCCESS)
        return entered.status;
    GP_REQUIRE(was_capturing, CUDA_ERROR_ILLEGAL_STATE);
    GP_REQUIRE(stream->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                   stream->capturer == std::this_thread::get_id(),
               CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    GP_REQUIRE(!stream->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    create(resource::graph, graph);
    (*graph)->work.swap(stream->captured);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    GP_ENTER(needs_context);
    create(resource::event, event);
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    GP_ENTER(only_frees);
    return destroy(entered, resource::event, event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::event, event), CUDA_ERROR_INVALID_HANDLE);
    event->recorded = true;
    event->time = std::chrono::steady_clock::now();
    return check_outside_capture(entered, stream);
}

CUresult cuEventSynchronize(CUevent event) {
    GP_ENTER(needs_context | needs_no_capture);
    GP_REQUIRE(is_live(resource::event, event), CUDA_ERROR_INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    GP_ENTER(needs_context);
    for (CUevent event : {start, end})
        GP_REQUIRE(is_live(resource::event, event) && event->timed && event->recorded,
                   CUDA_ERROR_INVALID_HANDLE);
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::graph, graph), CUDA_ERROR_INVALID_VALUE);
    create(resource::executable, executable);
    (*executable)->work = graph->work;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    GP_ENTER(needs_context);
    GP_REQUIRE(is_live(resource::executable, executable), CUDA_ERROR_INVALID_VALUE);
    if (CUresult result = check_outside_capture(entered, stream))
        return result;
    return enqueue(entered, stream, [executable] {
        for (const auto &work : executable->work)
            work();
    });
}

CUresult cuGraphDestroy(CUgraph graph) {
    GP_ENTER(only_frees);
    return destroy(entered, resource::graph, graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    GP_ENTER(only_frees);
    return destroy(entered, resource::executable, executable);
}
