/* jxrlib trusts its input, and Debian's build of it aborts on a failed assertion. So its parser of
 * the container is not used at all, and its decoder gets only streams whose header fits the
 * subblock, and keeps to the features that pictures from a microscope have. Even then, one wrong
 * byte among the coefficients often makes it read beyond a table and crash, so it runs guarded. */
#include "engine/formats/czi/jpegxr.h"

#include "engine/base/thread.h"
#include "engine/formats/czi/guard.h"
#include "engine/formats/czi/subblock.h"

#include <errno.h>
#include <string.h>

bool gp_jpegxr_is_stream(const uint8_t *data, size_t bytes) {
    return bytes >= 8 && memcmp(data, "II\xBC", 3) == 0;
}

#ifdef GP_HAVE_JXRLIB

#include <windowsmediaphoto.h>

/* The container is like a TIFF directory. */
enum { TAG_BYTES = 12, TAG_IMAGE_OFFSET = 0xBCC0, TAG_IMAGE_BYTES = 0xBCC1 };

/* Places and bits in the header of the coded image. */
enum { FLAGS = 10, WINDOWED = 0x20, STRETCHED_TILES = 0x08, LEAST_IMAGE_BYTES = 16 };

enum { BLOCK_SIDE = 16, READ_AHEAD_BYTES = 16 << 10, BAND_BYTES = 2 << 20 };

typedef struct {
    struct WMPStream stream;
    const uint8_t *data;
    size_t bytes, at;
    bool overrun;
} memory_stream;

/* The decoder reads ahead, and ignores what a read returns. */
static ERR read_stream(struct WMPStream *stream, void *out, size_t bytes) {
    memory_stream *memory = (memory_stream *)stream;
    size_t first = GP_MIN(memory->at, memory->bytes), held = GP_MIN(bytes, memory->bytes - first);
    memcpy(out, memory->data + first, held);
    memset((uint8_t *)out + held, 0, bytes - held);
    memory->overrun |= memory->at > memory->bytes + READ_AHEAD_BYTES;
    memory->at += bytes;
    return WMP_errSuccess;
}

static ERR set_position(struct WMPStream *stream, size_t position) {
    ((memory_stream *)stream)->at = position;
    return WMP_errSuccess;
}

static ERR get_position(struct WMPStream *stream, size_t *position) {
    *position = ((memory_stream *)stream)->at;
    return WMP_errSuccess;
}

static bool find_image(const uint8_t *data, size_t bytes, memory_stream *image) {
    if (!gp_jpegxr_is_stream(data, bytes))
        return false;
    uint64_t at = gp_unpack(data + 4, 4, false), offset = 0, length = 0;
    uint64_t count = at + 2 <= bytes ? gp_unpack(data + at, 2, false) : 0;
    for (at += 2; count > 0 && at + TAG_BYTES <= bytes; count--, at += TAG_BYTES) {
        uint64_t tag = gp_unpack(data + at, 2, false), value = gp_unpack(data + at + 8, 4, false);
        offset = tag == TAG_IMAGE_OFFSET ? value : offset;
        length = tag == TAG_IMAGE_BYTES ? value : length;
    }
    /* Some encoders give no length, or count the container in it. */
    if (offset + LEAST_IMAGE_BYTES > bytes || length > bytes)
        return false;
    image->data = data + offset;
    image->bytes = bytes - offset;
    return (length <= image->bytes || length == bytes) && memcmp(image->data, "WMPHOTO", 8) == 0;
}

static bool has_type(const CWMImageInfo *info, const CWMIStrCodecParam *codec,
                     gp_jpegxr_picture picture) {
    gp_sample_type type = picture.type;
    BITDEPTH_BITS depth = type.bytes == 1 ? BD_8 : type.bytes == 2 ? BD_16 : BD_32F;
    if (info->bdBitDepth != depth || type.number == GP_SAMPLES_SIGNED || type.bytes > 4)
        return false;
    if (picture.samples == 1)
        return info->cfColorFormat == Y_ONLY && codec->cfColorFormat == Y_ONLY;
    return info->cfColorFormat == CF_RGB && codec->cfColorFormat <= YUV_444;
}

static bool tiles_fit(const U32 *starts, U32 last, int32_t side) {
    for (U32 i = 0; i < last; i++)
        if (starts[i] >= starts[i + 1])
            return false;
    return starts[last] < (U32)GP_CEIL_DIV(side, BLOCK_SIDE);
}

static bool check_header(const memory_stream *image, const CWMImageInfo *info,
                         const CWMIStrCodecParam *codec, gp_jpegxr_picture picture,
                         gp_error *error) {
    if (info->cWidth != (size_t)picture.width || info->cHeight != (size_t)picture.height ||
        !has_type(info, codec, picture))
        return gp_czi_damaged(error, "its JPEG XR stream has another size or type of pixel");
    if (image->data[FLAGS] & (WINDOWED | STRETCHED_TILES) || codec->sbSubband > SB_DC_ONLY)
        return gp_fail(error, GP_FAILED,
                       "its JPEG XR stream was cropped or taken apart after it was coded, which "
                       "is not read; save the file again in ZEN");
    /* Each tile takes four bytes at least, and each block a bit. */
    size_t tiles = ((size_t)codec->cNumOfSliceMinus1V + 1) * (codec->cNumOfSliceMinus1H + 1);
    size_t blocks = GP_CEIL_DIV(info->cWidth, BLOCK_SIDE) * GP_CEIL_DIV(info->cHeight, BLOCK_SIDE);
    return (tiles <= image->bytes / 4 && blocks / 8 <= image->bytes &&
            tiles_fit(codec->uiTileX, codec->cNumOfSliceMinus1V, picture.width) &&
            tiles_fit(codec->uiTileY, codec->cNumOfSliceMinus1H, picture.height)) ||
           gp_czi_damaged(error, "its JPEG XR stream cannot hold what its header says");
}

typedef struct {
    CTXSTRCODEC decoder;
    CWMImageBufferInfo buffer;
} decoding;

static bool decode_band(void *context) {
    decoding *job = context;
    size_t lines;
    return ImageStrDecDecode(job->decoder, &job->buffer, &lines) == ICERR_OK;
}

/* A row of blocks comes out when the next one goes in, so the last is one beyond the picture. */
static bool decode_rows(CTXSTRCODEC decoder, const memory_stream *image, gp_jpegxr_picture picture,
                        void *pixels, gp_error *error) {
    size_t row_bytes = (size_t)picture.width * (size_t)(picture.samples * picture.type.bytes);
    decoding job = {decoder,
                    {.pv = pixels, .cLine = (size_t)picture.height, .cbStride = row_bytes}};
    size_t last = GP_CEIL_DIV((size_t)picture.height, BLOCK_SIDE);
    size_t rows = GP_CEIL_DIV((size_t)BAND_BYTES, BLOCK_SIDE * row_bytes);
    for (size_t row = 0; row <= last; row += rows) {
        job.buffer.uiFirstMBRow = (unsigned)row;
        job.buffer.uiLastMBRow = (unsigned)GP_MIN(row + rows - 1, last);
        errno = 0; /* jxrlib has one code for every failure */
        if (!gp_run_guarded(decode_band, &job) || image->overrun)
            return errno == ENOMEM ? gp_fail_memory(error)
                                   : gp_czi_damaged(error, "its JPEG XR stream cannot be decoded");
        if (!gp_keep_going(error))
            return false;
    }
    return true;
}

bool gp_jpegxr_decode(const uint8_t *data, size_t bytes, gp_jpegxr_picture picture, void *pixels,
                      gp_error *error) {
    memory_stream image = {
        .stream = {.Read = read_stream, .SetPos = set_position, .GetPos = get_position}};
    CWMImageInfo info = {0};
    CWMIStrCodecParam codec = {.pWStream = &image.stream};
    if (!find_image(data, bytes, &image) || ImageStrDecGetInfo(&info, &codec) != ICERR_OK)
        return gp_czi_damaged(error, "it holds no whole JPEG XR stream");
    if (!check_header(&image, &info, &codec, picture, error))
        return false;
    info.cBitsPerUnit = 8 * (size_t)(picture.samples * picture.type.bytes);
    info.bRGB = true;
    info.oOrientation = O_NONE;
    CTXSTRCODEC decoder;
    if (ImageStrDecInit(&info, &codec, &decoder) != ICERR_OK)
        return gp_fail_memory(error);
    bool ok = decode_rows(decoder, &image, picture, pixels, error);
    ImageStrDecTerm(decoder);
    return ok;
}

#else

/* gp_czi_subblock_check has refused the file by now. */
bool gp_jpegxr_decode(const uint8_t *data, size_t bytes, gp_jpegxr_picture picture, void *pixels,
                      gp_error *error) {
    (void)data, (void)bytes, (void)picture, (void)pixels;
    return gp_fail(error, GP_FAILED, "this gpipe was built without jxrlib");
}

#endif
