AC_PREREQ([2.69])
AC_INIT([gpipe], [0.1.0])
AC_CONFIG_SRCDIR([engine/node/node.h])
AC_CONFIG_AUX_DIR([.aux])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_PROG_CC
AC_PROG_CXX
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([DEPS],
    [libtiff-4 >= 4.5 yaml-0.1 expat libpng libjpeg libdeflate libzstd blosc libcjson], [],
    [AC_MSG_ERROR([$DEPS_PKG_ERRORS
On Debian or Ubuntu, ./quickstart build installs what is missing.])])
AC_SEARCH_LIBS([csv_parse], [csv], [], [AC_MSG_ERROR([libcsv is missing: install libcsv-dev])])

dnl usage: GP_OPTIONAL_CODEC(OPTION, MODULE, MACRO, WHAT)
AC_DEFUN([GP_OPTIONAL_CODEC], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [refuse $4])], [], [with_$1=check])
    have_$1=no
    AS_IF([test "$with_$1" != no], [PKG_CHECK_EXISTS([$2], [have_$1=yes])])
    AS_IF([test "$with_$1$have_$1" = yesno], [AC_MSG_ERROR([--with-$1 needs $2; see docs/install.md])])
    AS_IF([test "$have_$1" = yes], [
        DEPS_CFLAGS="$DEPS_CFLAGS -D$3 $($PKG_CONFIG --cflags $2 | sed 's/\(^\| \)-I/\1-isystem /g')"
        DEPS_LIBS="$DEPS_LIBS $($PKG_CONFIG --libs $2)"])])
GP_OPTIONAL_CODEC([jxrlib], [libjxr], [GP_HAVE_JXRLIB], [CZI files compressed with JPEG XR])
GP_OPTIONAL_CODEC([openjpeg], [libopenjp2], [GP_HAVE_OPENJPEG], [TIFF files compressed with JPEG 2000])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_SEARCH_LIBS([dlopen], [dl])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror NVCC_WERROR="-Werror all-warnings"])
AC_SUBST([WERROR])
AC_SUBST([NVCC_WERROR])

for flag in -fvect-cost-model=dynamic -funswitch-loops -fpeel-loops -fsplit-loops -Wno-pass-failed; do
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([int unit;])], [VECTOR_CFLAGS="$VECTOR_CFLAGS $flag"])
    CFLAGS=$saved_CFLAGS
done
AC_SUBST([VECTOR_CFLAGS])

dnl CUDA is decided by compiling, never by running: the build machine needs no GPU.
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=yes|no|check], [build the CUDA back end @<:@check@:>@])],
    [], [with_cuda=check])
AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
        [compute capabilities, lowest first; the last is also kept as PTX
         @<:@those of 60,70,75,80,90,100,120 that nvcc knows@:>@])])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [further flags for the CUDA compiler])
AC_ARG_VAR([CUDA_CPPFLAGS], [where to find cuda.h])

have_cuda=no
AS_IF([test "$with_cuda" != no], [
    AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])
    AS_IF([test -n "$NVCC"], [
        : "${CUDA_CPPFLAGS=-I$(dirname "$(readlink -f "$NVCC")")/../include}"
        cuda_arch=$(echo "$with_cuda_arch" | tr , ' ')
        AS_IF([test -z "$cuda_arch"], [
            for arch in 60 70 75 80 90 100 120; do
                "$NVCC" --list-gpu-code | grep -qx "sm_$arch" && cuda_arch="$cuda_arch $arch"
            done])
        for arch in $cuda_arch; do
            CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=sm_$arch"
        done
        CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=compute_$arch"
        AC_MSG_CHECKING([whether nvcc compiles for $cuda_arch])
        echo '__global__ void k(int *p) { *p = 1; }' >conftest.cu
        AS_IF(["$NVCC" -std=c++17 $NVCCFLAGS $CUDA_GENCODE -fatbin -o conftest.fatbin conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
            [have_cuda=yes])
        AC_MSG_RESULT([$have_cuda])
        saved_CPPFLAGS=$CPPFLAGS
        CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
        AC_CHECK_HEADER([cuda.h], [], [have_cuda=no])
        CPPFLAGS=$saved_CPPFLAGS])
    AS_IF([test "$with_cuda$have_cuda" = yesno],
        [AC_MSG_ERROR([--with-cuda needs a working nvcc and cuda.h; set NVCC, or see config.log])])])
AS_IF([test "$have_cuda" = no], [CUDA_CPPFLAGS=])
AC_SUBST([CUDA_GENCODE])
AC_SUBST([CUDA_OPTIONS], ["--with-cuda=$have_cuda --with-cuda-arch=$with_cuda_arch"])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
dnl Said even with --quiet: a missing CUDA back end should be no surprise.
echo "CUDA back end: $have_cuda; JPEG XR: $have_jxrlib; JPEG 2000: $have_openjpeg; Check suites: $have_check"
