# Each folder's build.am adds its files to these lists:
#   sources         host code, and all headers
#   node_sources    host code that defines node types
#   format_sources  host code that defines file formats
#   isa_sources     compiled once for each instruction set
#   cuda_sources    compiled by nvcc, and for the emulator
#   test_sources    Check suites
sources =
node_sources =
format_sources =
isa_sources =
cuda_sources =
test_sources =
TESTS =
check_PROGRAMS =
check_DATA =
EXTRA_PROGRAMS =
EXTRA_DIST = quickstart .clang-format .clang-tidy .gitignore .mypy.ini .ruff.toml \
	tests/emulator/.gitignore $(wildcard $(srcdir)/.ci/*)
CLEANFILES =

# No contraction and explicit fmaf: that is what gives the same bits as the GPU.
AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(DEPS_CFLAGS) $(CUDA_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR) \
	-ffp-contract=off -fno-math-errno -fno-trapping-math -fPIC -fno-semantic-interposition
DEFS = -DGP_VERSION='"$(PACKAGE_VERSION)"'

include engine/build.am
include kernels/build.am
include tests/build.am
include tests/check.am
include docs/build.am

AM_DISTCHECK_CONFIGURE_FLAGS = $(CUDA_OPTIONS)

noinst_LIBRARIES = libgpipe.a
libgpipe_a_SOURCES = $(sources) $(node_sources) $(format_sources)
nodist_libgpipe_a_SOURCES = generated/nodes.c generated/formats.c generated/page.c

# The -O2 of the default CFLAGS comes last and would undo an -O3 here, so its passes are named.
isa_cflags = $(AM_CFLAGS) -fopenmp-simd -ftree-vectorize $(VECTOR_CFLAGS)
# These archives are never made. They only give each instruction set its flags and its objects.
EXTRA_LIBRARIES = libbase.a libavx2.a libavx512.a
libbase_a_SOURCES = $(isa_sources)
libbase_a_CFLAGS = $(isa_cflags)
isa_objects = $(libbase_a_OBJECTS)
if X86_64
isa_objects += $(libavx2_a_OBJECTS) $(libavx512_a_OBJECTS)
avx2_flags = -mavx2 -mfma -mbmi -mbmi2 -mlzcnt -mpopcnt
libavx2_a_SOURCES = $(isa_sources)
libavx2_a_CFLAGS = $(isa_cflags) -DGP_FOR_AVX2 $(avx2_flags)
libavx512_a_SOURCES = $(isa_sources)
libavx512_a_CFLAGS = $(isa_cflags) -DGP_FOR_AVX512 $(avx2_flags) \
	-mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512
endif

libgpipe_a_LIBADD = $(isa_objects)
libgpipe_a_DEPENDENCIES = $(isa_objects)

kernel-objects: $(isa_objects)
.PHONY: kernel-objects

LDADD = libgpipe.a $(DEPS_LIBS) -lm

registry = $(SHELL) engine/registry.sh

generated/nodes.c: engine/registry.sh $(node_sources) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && (cd $(srcdir) && \
	$(registry) engine/node/node.h gp_node_type gp_node_ gp_node_types \
	$(node_sources)) >$@.new && mv $@.new $@

generated/formats.c: engine/registry.sh $(format_sources) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && (cd $(srcdir) && \
	$(registry) engine/formats/format.h gp_format gp_format_ gp_formats \
	$(format_sources)) >$@.new && mv $@.new $@

fatbins = $(cuda_sources:.cu=.fatbin)
EXTRA_DIST += $(cuda_sources) engine/registry.sh engine/cuda/embed.sh
CLEANFILES += generated/nodes.c generated/formats.c generated/modules.c $(fatbins) $(fatbins:=.d)

if HAVE_CUDA
nodist_libgpipe_a_SOURCES += generated/modules.c
endif

SUFFIXES = .cu .fatbin
.cu.fatbin:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -std=c++17 -fmad=false -I$(srcdir) $(CUDA_GENCODE) \
	-Xfatbin -compress-all $(NVCC_WERROR) $(NVCCFLAGS) -MMD -MP -MF $@.d -fatbin -o $@ $<
-include $(fatbins:=.d)

generated/modules.c: engine/cuda/embed.sh $(fatbins) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(SHELL) $(srcdir)/engine/cuda/embed.sh $(fatbins) >$@.new && mv $@.new $@
