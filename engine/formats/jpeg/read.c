/* Gives grey, RGB, or the four stored channels of CMYK. Orientation and density are left alone. */
#include "engine/formats/jpeg/jpeg.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
/* Its codes depend on the version that jpeglib.h defines. */
#include <jerror.h>

enum { HEADER_INPUT_BYTES = 2048, INPUT_BYTES = GP_PEEK_LIMIT };
enum { INPUT_BUFFER, ROW_BUFFER };

/* Each scan goes through the whole picture, however short it is. Encoders write about ten. */
enum { MOST_SCANS = 500 };

/* Arithmetic coding can put any number of blank blocks in a byte. */
enum { MOST_FREE_BLOCKS = 1 << 20 };

static const uint8_t end_marker[] = {0xFF, JPEG_EOI};

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that libjpeg's pointer leads here */
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    const gp_infile *file;
    const uint8_t *input; /* where the source's bytes start */
    uint64_t next_offset; /* of what follows the source's bytes */
    gp_delivery *to;      /* NULL while indexing */
    gp_error *error;
} jpeg_decoding;

static _Noreturn void on_error(j_common_ptr jpeg) {
    jpeg_decoding *decoding = (jpeg_decoding *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    int code = jpeg->err->msg_code;
    if (code == JERR_OUT_OF_MEMORY)
        gp_fail_memory(decoding->error);
    else if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED)
        gp_fail(decoding->error, GP_FAILED,
                "%s: lossless and 12-bit JPEG are not supported; export it as TIFF", message);
    else
        gp_fail(decoding->error, GP_FAILED, "%s: the file is damaged; copy or export it again",
                message);
    longjmp(decoding->escape, 1);
}

/* Some cameras pad the pixels with zeros. Other bytes there show that the decoder lost its way. */
static bool has_skipped_padding(const jpeg_decoding *decoding) {
    const int *skipped = decoding->errors.msg_parm.i; /* how many, and before which marker */
    const uint8_t *end = decoding->source.next_input_byte;
    bool is_padding = decoding->errors.msg_code == JWRN_EXTRANEOUS_DATA && skipped[1] == JPEG_EOI &&
                      end - decoding->input >= skipped[0];
    for (int i = 1; is_padding && i <= skipped[0]; i++)
        is_padding = end[-i] == 0;
    return is_padding;
}

/* libjpeg only warns of damaged pixels, and makes some up. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool in_header = ((j_decompress_ptr)jpeg)->input_scan_number == 0;
    if (level < 0 && !in_header && code != JWRN_NOT_SEQUENTIAL &&
        !has_skipped_padding((jpeg_decoding *)jpeg))
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    jpeg_decoding *decoding = (jpeg_decoding *)jpeg;
    if (decoding->jpeg.input_scan_number > MOST_SCANS)
        gp_fail(decoding->error, GP_FAILED,
                "it has more than the limit of %d scans; export it again", MOST_SCANS);
    else if (gp_keep_going(decoding->error))
        return;
    longjmp(decoding->escape, 1);
}

static const uint8_t *read_input(jpeg_decoding *decoding, size_t bytes) {
    uint64_t offset = decoding->next_offset;
    if (!decoding->to)
        return gp_infile_peek(decoding->file, offset, bytes, "its header", decoding->error);
    uint8_t *input = gp_delivery_buffer(decoding->to, INPUT_BUFFER, INPUT_BYTES, decoding->error);
    return input && gp_delivery_read(decoding->to, offset, input, bytes, decoding->error) ? input
                                                                                          : NULL;
}

static boolean fill_input(j_decompress_ptr jpeg) {
    jpeg_decoding *decoding = (jpeg_decoding *)jpeg;
    uint64_t left = decoding->file->size - GP_MIN(decoding->next_offset, decoding->file->size);
    /* At the end of the file, asking for one more byte gives the error. */
    size_t bytes =
        (size_t)GP_MIN(GP_MAX(left, 1U), decoding->to ? INPUT_BYTES : HEADER_INPUT_BYTES);
    decoding->source.next_input_byte = decoding->input = read_input(decoding, bytes);
    if (!decoding->source.next_input_byte || !gp_keep_going(decoding->error))
        longjmp(decoding->escape, 1);
    decoding->source.bytes_in_buffer = bytes;
    decoding->next_offset += bytes;
    return TRUE;
}

static void skip_input(j_decompress_ptr jpeg, long bytes) {
    size_t wanted = (size_t)GP_MAX(bytes, 0), held = GP_MIN(wanted, jpeg->src->bytes_in_buffer);
    jpeg->src->next_input_byte += held;
    jpeg->src->bytes_in_buffer -= held;
    ((jpeg_decoding *)jpeg)->next_offset += wanted - held;
}

static void do_nothing(j_decompress_ptr jpeg) {
    (void)jpeg;
}

/* `escape` must be set. */
static void start(jpeg_decoding *decoding) {
    decoding->jpeg.err = jpeg_std_error(&decoding->errors);
    decoding->errors.error_exit = on_error;
    decoding->errors.emit_message = on_message;
    jpeg_create_decompress(&decoding->jpeg);
    decoding->source = (struct jpeg_source_mgr){.init_source = do_nothing,
                                                .fill_input_buffer = fill_input,
                                                .skip_input_data = skip_input,
                                                .resync_to_restart = jpeg_resync_to_restart,
                                                .term_source = do_nothing};
    decoding->jpeg.src = &decoding->source;
    decoding->progress.progress_monitor = on_progress;
    decoding->jpeg.progress = &decoding->progress;
    jpeg_read_header(&decoding->jpeg, TRUE);
}

/* Cameras put more after the picture, so a marker that is not last is searched for. */
static bool find_end(const gp_infile *file, uint64_t offset, gp_error *error) {
    const uint8_t *bytes = gp_infile_peek(file, file->size - sizeof end_marker, sizeof end_marker,
                                          "its pixels", error);
    if (!bytes || memcmp(bytes, end_marker, sizeof end_marker) == 0)
        return bytes != NULL;
    while (offset + sizeof end_marker <= file->size) {
        size_t length = (size_t)GP_MIN(file->size - offset, (uint64_t)INPUT_BYTES);
        bytes = gp_infile_peek(file, offset, length, "its pixels", error);
        if (!bytes || !gp_keep_going(error))
            return false;
        if (memmem(bytes, length, end_marker, sizeof end_marker))
            return true;
        offset += length - 1;
    }
    return gp_infile_cut_short(file, "its pixels", error);
}

/* Every block of 8 x 8 samples takes at least one bit. */
static bool holds_its_blocks(const jpeg_decoding *decoding) {
    const struct jpeg_decompress_struct *jpeg = &decoding->jpeg;
    uint64_t blocks = 0, bytes = decoding->file->size;
    for (int i = 0; i < jpeg->num_components; i++)
        blocks +=
            (uint64_t)jpeg->comp_info[i].width_in_blocks * jpeg->comp_info[i].height_in_blocks;
    return blocks <= 8 * bytes + (jpeg->arith_code ? MOST_FREE_BLOCKS : 0) ||
           gp_fail(decoding->error, GP_FAILED,
                   "its %" PRIu64 " bytes cannot hold a picture of %u x %u: the file is damaged; "
                   "copy or export it again",
                   bytes, jpeg->image_width, jpeg->image_height);
}

static gp_shape shape_of(const struct jpeg_decompress_struct *jpeg) {
    return (gp_shape){.size = {1, 1, jpeg->num_components, (int32_t)jpeg->image_height,
                               (int32_t)jpeg->image_width}};
}

static bool read_header(jpeg_decoding *decoding, gp_shape *shape) {
    if (setjmp(decoding->escape))
        return false;
    start(decoding);
    *shape = shape_of(&decoding->jpeg);
    uint64_t first_scan = decoding->next_offset - decoding->source.bytes_in_buffer;
    return find_end(decoding->file, first_scan, decoding->error) && holds_its_blocks(decoding);
}

static bool index_jpeg(gp_container *container, const gp_read_options *options, gp_error *error) {
    (void)options;
    gp_shape *shape = container->index = GP_NEW(container->region, gp_shape, 1);
    if (!shape)
        return gp_fail_memory(error);
    container->series_count = 1;
    jpeg_decoding decoding = {.file = container->file, .error = error};
    bool ok = read_header(&decoding, shape);
    jpeg_destroy_decompress(&decoding.jpeg);
    return ok;
}

static bool describe_jpeg(gp_stored_image *stored, const gp_read_options *options,
                          const gp_log *log, gp_error *error) {
    (void)options, (void)log, (void)error;
    stored->piece = stored->image.shape = *(const gp_shape *)stored->container->index;
    stored->samples = stored->piece.c;
    stored->image.rgb = stored->samples == 3;
    stored->type = (gp_sample_type){GP_SAMPLES_UNSIGNED, 1};
    stored->compression = "jpeg";
    return true;
}

/* Damage may show long after the rows that it spoils, so all rows are decoded. */
static bool read_rows(jpeg_decoding *decoding, gp_shape shape, const gp_patch *parts, int count) {
    struct jpeg_decompress_struct *jpeg = &decoding->jpeg;
    start(decoding);
    if (memcmp(shape_of(jpeg).size, shape.size, sizeof shape.size) != 0)
        return gp_fail(decoding->error, GP_FAILED, "its header changed while it was being read");
    uint8_t *row = gp_delivery_buffer(decoding->to, ROW_BUFFER, (size_t)shape.x * (size_t)shape.c,
                                      decoding->error);
    if (!row)
        return false;
    jpeg_start_decompress(jpeg);
    for (int32_t y = 0; y < shape.y; y++) {
        jpeg_read_scanlines(jpeg, &row, 1);
        if (!gp_deliver_row(decoding->to, parts, count, y, row, shape.c, decoding->error))
            return false;
    }
    jpeg_finish_decompress(jpeg);
    return true;
}

static bool decode(jpeg_decoding *decoding, gp_shape shape, const gp_patch *parts, int count) {
    if (setjmp(decoding->escape))
        return false;
    return read_rows(decoding, shape, parts, count);
}

static bool fetch_jpeg(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts,
                       int count, gp_delivery *to, gp_error *error) {
    (void)piece;
    jpeg_decoding decoding = {.file = stored->container->file, .to = to, .error = error};
    bool ok = decode(&decoding, stored->image.shape, parts, count);
    jpeg_destroy_decompress(&decoding.jpeg);
    return ok;
}

const gp_container_format gp_jpeg_container = {
    .name = "JPEG", .index = index_jpeg, .describe = describe_jpeg, .fetch = fetch_jpeg};
