/* Times NVIDIA NPP on the benchmark's operations: separable where that is possible, and both
 * launched directly and replayed from a graph. Prints a name, a tab and microseconds a page for
 * each way that worked. */
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <functional>
#include <npp.h>
#include <string>
#include <vector>

namespace {

constexpr int mask_level = 1500; /* As in stack.c. */
constexpr int samples = 3;
/* More than any of these calls asks for; the calls that say how much differ between versions. */
constexpr size_t scratch_bytes = size_t{2} << 30;
constexpr NppiPoint origin{0, 0};
constexpr NppiBorderType nearest = NPP_BORDER_REPLICATE;

void require(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

template <class T>
T *allocate(size_t count) {
    T *memory;
    require(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

template <class T>
T *upload(const std::vector<T> &host) {
    T *memory = allocate<T>(host.size());
    require(cudaMemcpy(memory, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

template <class Rule>
Npp8u *upload_bytes(const std::vector<Npp16u> &host, Rule rule) {
    std::vector<Npp8u> bytes(host.size());
    std::transform(host.begin(), host.end(), bytes.begin(), rule);
    return upload(bytes);
}

float *upload_gaussian(int sigma) {
    std::vector<float> taps;
    float total = 0;
    for (int at = -4 * sigma; at <= 4 * sigma; at++)
        total += taps.emplace_back(std::exp(-0.5f * at * at / (sigma * sigma)));
    for (float &tap : taps)
        tap /= total;
    return upload(taps);
}

Npp8u *upload_disk(int radius) {
    std::vector<Npp8u> inside;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            inside.push_back(std::hypot(x, y) <= radius);
    return upload(inside);
}

NppStreamContext make_context() {
    cudaDeviceProp device;
    NppStreamContext context{};
    require(cudaGetDeviceProperties(&device, 0));
    require(cudaStreamCreate(&context.hStream));
    context.nMultiProcessorCount = device.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
    context.nSharedMemPerBlock = device.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = device.major;
    context.nCudaDevAttrComputeCapabilityMinor = device.minor;
    return context;
}

class Bench {
  public:
    Bench(const std::vector<Npp16u> &host, int page_count, int side)
        : pages(page_count), size{side, side}, area(size_t(side) * side), pitch8(side),
          pitch16(2 * side), pitch32(4 * side), context(make_context()), raw(upload(host)),
          bytes(upload_bytes(host, [](Npp16u value) { return Npp8u(value / 16); })),
          mask(upload_bytes(host, [](Npp16u value) { return value > mask_level ? 255 : 0; })),
          scratch(allocate<Npp8u>(scratch_bytes)), out32(allocate<Npp32f>(host.size())),
          out16(reinterpret_cast<Npp16u *>(out32)), floats(allocate<Npp32f>(2 * area)),
          words(reinterpret_cast<Npp16u *>(floats)) {
    }

    bool run() {
        blur(2);
        blur(10);
        edges();
        morphology();
        median(3);
        median(5);
        objects();
        return !failed;
    }

  private:
    /* Launches the work for the page that starts at this sample; NPP's status 0 is success. */
    using Operation = std::function<bool(size_t)>;

    const int pages;
    const NppiSize size;
    const size_t area;
    const int pitch8, pitch16, pitch32;
    const NppStreamContext context;
    Npp16u *const raw;
    Npp8u *const bytes, *const mask, *const scratch;
    Npp32f *const out32;
    Npp16u *const out16;
    Npp32f *const floats; /* Two planes for intermediate results, which so stay in the cache. */
    Npp16u *const words;
    bool failed = false;

    void print_median(const std::string &name, const std::function<void()> &launch) const {
        cudaEvent_t start, end;
        float milliseconds[samples];
        require(cudaEventCreate(&start));
        require(cudaEventCreate(&end));
        for (float &elapsed : milliseconds) {
            require(cudaEventRecord(start, context.hStream));
            launch();
            require(cudaEventRecord(end, context.hStream));
            require(cudaEventSynchronize(end));
            require(cudaEventElapsedTime(&elapsed, start, end));
        }
        require(cudaEventDestroy(start));
        require(cudaEventDestroy(end));
        std::sort(milliseconds, milliseconds + samples);
        printf("%s\t%.3f\n", name.c_str(), milliseconds[samples / 2] * 1e3 / pages);
        fflush(stdout);
    }

    void time(const std::string &name, const Operation &operation) {
        auto all_pages = [&] {
            bool ok = true;
            for (int page = 0; ok && page < pages; page++)
                ok = operation(page * area);
            return ok;
        };
        if (!all_pages()) {
            fprintf(stderr, "NPP refused %s\n", name.c_str());
            failed = true;
            return;
        }
        print_median(name, all_pages);

        /* Calls that wait for the device cannot be captured. */
        cudaGraph_t graph = nullptr;
        cudaGraphExec_t replay;
        require(cudaStreamBeginCapture(context.hStream, cudaStreamCaptureModeGlobal));
        bool launched = all_pages();
        if (cudaStreamEndCapture(context.hStream, &graph) == cudaSuccess && launched &&
            cudaGraphInstantiateWithFlags(&replay, graph, 0) == cudaSuccess) {
            require(cudaGraphLaunch(replay, context.hStream));
            print_median(name, [&] { require(cudaGraphLaunch(replay, context.hStream)); });
            require(cudaGraphExecDestroy(replay));
        }
        if (graph)
            require(cudaGraphDestroy(graph));
        cudaGetLastError();
    }

    void blur(int sigma) {
        const float *taps = upload_gaussian(sigma);
        int radius = 4 * sigma, count = 2 * radius + 1;
        std::string name = "blur " + std::to_string(sigma);
        time(name, [&](size_t at) {
            return !nppiConvert_16u32f_C1R_Ctx(raw + at, pitch16, floats, pitch32, size, context) &&
                   !nppiFilterRowBorder_32f_C1R_Ctx(floats, pitch32, size, origin, floats + area,
                                                    pitch32, size, taps, count, radius, nearest,
                                                    context) &&
                   !nppiFilterColumnBorder_32f_C1R_Ctx(floats + area, pitch32, size, origin,
                                                       out32 + at, pitch32, size, taps, count,
                                                       radius, nearest, context);
        });
        time(name + " to uint16 instead of float32", [&](size_t at) {
            return !nppiFilterGaussAdvancedBorder_16u_C1R_Ctx(raw + at, pitch16, size, origin,
                                                              out16 + at, pitch16, size, count,
                                                              taps, nearest, context);
        });
    }

    void edges() {
        time("gradient sobel", [&](size_t at) {
            return !nppiGradientVectorSobelBorder_16u32f_C1R_Ctx(
                raw + at, pitch16, size, origin, nullptr, 0, nullptr, 0, out32 + at, pitch32,
                nullptr, 0, size, NPP_MASK_SIZE_3_X_3, nppiNormL2, nearest, context);
        });
        time("canny", [&](size_t at) {
            return !nppiFilterCannyBorder_8u_C1R_Ctx(
                bytes + at, pitch8, size, origin, reinterpret_cast<Npp8u *>(out32) + at, pitch8,
                size, NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3, 40, 120, nppiNormL2, nearest, scratch,
                context);
        });
    }

    template <class Filter>
    bool box(Filter filter, const Npp16u *in, Npp16u *out, int width) {
        return !filter(in, pitch16, size, origin, words, pitch16, size, NppiSize{width, 1},
                       NppiPoint{width / 2, 0}, nearest, context) &&
               !filter(words, pitch16, size, origin, out, pitch16, size, NppiSize{1, width},
                       NppiPoint{0, width / 2}, nearest, context);
    }

    void morphology() {
        const auto maximum = nppiFilterMaxBorder_16u_C1R_Ctx;
        const auto minimum = nppiFilterMinBorder_16u_C1R_Ctx;
        time("dilate 3", [&](size_t at) {
            return !nppiDilate3x3Border_16u_C1R_Ctx(raw + at, pitch16, size, origin, out16 + at,
                                                    pitch16, size, nearest, context);
        });
        for (int width : {31, 101})
            time("dilate " + std::to_string(width),
                 [&](size_t at) { return box(maximum, raw + at, out16 + at, width); });
        Npp16u *opened = words + area;
        time("tophat 31", [&](size_t at) {
            return box(minimum, raw + at, opened, 31) && box(maximum, opened, opened, 31) &&
                   !nppiSub_16u_C1RSfs_Ctx(opened, pitch16, raw + at, pitch16, out16 + at, pitch16,
                                           size, 0, context);
        });
        const Npp8u *disk = upload_disk(15);
        time("tophat disk 15", [&](size_t at) {
            return !nppiMorphTopHatBorder_16u_C1R_Ctx(raw + at, pitch16, size, origin, out16 + at,
                                                      pitch16, size, disk, {31, 31}, {15, 15},
                                                      scratch, nearest, context);
        });
    }

    void median(int width) {
        time("median " + std::to_string(width), [&](size_t at) {
            return !nppiFilterMedianBorder_16u_C1R_Ctx(
                raw + at, pitch16, size, origin, out16 + at, pitch16, size, {width, width},
                {width / 2, width / 2}, scratch, nearest, context);
        });
    }

    void objects() {
        time("distance", [&](size_t at) {
            return !nppiDistanceTransformPBA_8u32f_C1R_Ctx(mask + at, pitch8, 0, 0, nullptr, 0,
                                                           nullptr, 0, nullptr, 0, out32 + at,
                                                           pitch32, size, scratch, context);
        });
        /* NPP leaves gaps between its labels; numbering them from 1 is not charged to it. */
        time("label", [&](size_t at) {
            return !nppiLabelMarkersUF_8u32u_C1R_Ctx(mask + at, pitch8,
                                                     reinterpret_cast<Npp32u *>(out32) + at,
                                                     pitch32, size, nppiNormInf, scratch, context);
        });
    }
};

} // namespace

int main(int count, char **words) {
    long numbers[3] = {0};
    for (int i = 0; count == 5 && i < 3; i++)
        numbers[i] = strtol(words[i + 2], nullptr, 10);
    auto [offset, pages, side] = numbers;
    if (pages < 1 || side < 1) {
        fputs("Usage: npp FILE OFFSET PAGES SIDE, for square uint16 pages at that offset\n",
              stderr);
        return 2;
    }
    std::vector<Npp16u> host(pages * side * side);
    FILE *file = fopen(words[1], "rb");
    if (!file || fseek(file, offset, SEEK_SET) != 0 ||
        fread(host.data(), sizeof host[0], host.size(), file) != host.size()) {
        fprintf(stderr, "%s: cannot read %ld pages\n", words[1], pages);
        return 1;
    }
    fclose(file);
    return !Bench(host, int(pages), int(side)).run();
}
