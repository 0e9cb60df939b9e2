#include "engine/formats/jpeg/jpeg.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
/* Its codes depend on the version that jpeglib.h defines. */
#include <jerror.h>

enum { DEFAULT_QUALITY = 90, OUTPUT_BYTES = 256 << 10, MOST_COMMENT_BYTES = 65533 };

typedef struct {
    struct jpeg_compress_struct jpeg; /* first, so that libjpeg's pointer leads here */
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    uint8_t *output;
    const gp_write_job *job;
    gp_error *error;
} jpeg_encoding;

static _Noreturn void on_error(j_common_ptr jpeg) {
    jpeg_encoding *to = (jpeg_encoding *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        gp_fail_memory(to->error);
    else
        gp_fail(to->error, GP_FAILED, "cannot write %s: %s", to->job->path, message);
    longjmp(to->escape, 1);
}

static void on_message(j_common_ptr jpeg, int level) {
    (void)jpeg, (void)level;
}

/* The memory lasts until the picture is finished or given up. */
static uint8_t *allocate(j_compress_ptr jpeg, size_t bytes) {
    return jpeg->mem->alloc_large((j_common_ptr)jpeg, JPOOL_IMAGE, bytes);
}

static void rewind_output(jpeg_encoding *to) {
    to->destination.next_output_byte = to->output;
    to->destination.free_in_buffer = OUTPUT_BYTES;
}

static void start_output(j_compress_ptr jpeg) {
    jpeg_encoding *to = (jpeg_encoding *)jpeg;
    to->output = allocate(jpeg, OUTPUT_BYTES);
    rewind_output(to);
}

static void append_output(jpeg_encoding *to, size_t bytes) {
    if (!gp_outfile_append(to->job->file, to->output, bytes, NULL, to->error))
        longjmp(to->escape, 1);
    rewind_output(to);
}

static boolean empty_output(j_compress_ptr jpeg) {
    append_output((jpeg_encoding *)jpeg, OUTPUT_BYTES);
    return TRUE;
}

static void finish_output(j_compress_ptr jpeg) {
    append_output((jpeg_encoding *)jpeg, OUTPUT_BYTES - jpeg->dest->free_in_buffer);
}

static void write_header(jpeg_encoding *to, const gp_picture *picture) {
    struct jpeg_compress_struct *jpeg = &to->jpeg;
    const gp_write_options *options = to->job->options;
    jpeg->image_width = (JDIMENSION)picture->width;
    jpeg->image_height = (JDIMENSION)picture->height;
    jpeg->input_components = picture->samples;
    jpeg->in_color_space = picture->samples == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, options->quality ? options->quality : DEFAULT_QUALITY, TRUE);
    /* The usual colour at half the resolution would wash out outlines of one pixel. */
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(jpeg, TRUE);
    for (const char *text = options->provenance; text && *text;) {
        size_t length = strnlen(text, MOST_COMMENT_BYTES);
        jpeg_write_marker(jpeg, JPEG_COM, (const JOCTET *)text, (unsigned)length);
        text += length;
    }
}

static bool write_rows(jpeg_encoding *to, const gp_picture *picture) {
    uint8_t *row = allocate(&to->jpeg, gp_picture_row_bytes(picture));
    for (int32_t y = 0; y < picture->height; y++) {
        if (!gp_keep_going(to->error) || !gp_picture_row(picture, y, row, to->error))
            return false;
        jpeg_write_scanlines(&to->jpeg, &row, 1);
    }
    jpeg_finish_compress(&to->jpeg);
    return true;
}

static bool encode(jpeg_encoding *to, const gp_picture *picture) {
    if (setjmp(to->escape))
        return false;
    jpeg_create_compress(&to->jpeg);
    to->jpeg.dest = &to->destination;
    write_header(to, picture);
    return write_rows(to, picture);
}

bool gp_jpeg_write(const gp_write_job *job, const gp_picture *picture, gp_error *error) {
    jpeg_encoding to = {.destination = {.init_destination = start_output,
                                        .empty_output_buffer = empty_output,
                                        .term_destination = finish_output},
                        .job = job,
                        .error = error};
    to.jpeg.err = jpeg_std_error(&to.errors);
    to.errors.error_exit = on_error;
    to.errors.emit_message = on_message;
    bool ok = encode(&to, picture);
    jpeg_destroy_compress(&to.jpeg);
    return ok;
}
