#!/bin/bash
set -euo pipefail

usage() {
    cat <<END
Usage: $0 [--cuda-arch LIST] [--folder FOLDER]

Builds a manylinux wheel that carries the CUDA kernels and its own libraries, as
FOLDER/dist/gpipe-*.whl. Needs x86-64 Debian 12, micromamba and the CUDA toolkit.

  --cuda-arch LIST  compute capabilities, such as 80,90; by default those of configure
  --folder FOLDER   keeps the tools and the objects for later calls; by default build-wheel
END
}

here=$(dirname "$(readlink -f "$0")")
top=$(readlink -f "$here/../../..")
folder=$top/build-wheel
architectures=
while [ $# -gt 0 ]; do
    case $1,$# in
    -h,* | --help,*) usage && exit ;;
    *,1) usage >&2 && exit 2 ;;
    --cuda-arch,*) architectures=$2 ;;
    --folder,*) folder=$(readlink -m "$2") ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift 2
done

glibc=2.28
env=$folder/env
debian=$folder/debian
compiler=$env/bin/x86_64-conda-linux-gnu
# Later builds of Lerc need a newer libstdc++ than manylinux allows.
packages=(gcc_impl_linux-64=12 gxx_impl_linux-64=12 "sysroot_linux-64=$glibc"
    python auditwheel hatchling patchelf wheel
    blosc expat jxrlib lerc=4.0.0=h27087fc_0 libdeflate libjpeg-turbo libpng libtiff openjpeg
    yaml zlib zstd)

make_environment() {
    [ "${packages[*]}" != "$(cat "$env/packages" 2>/dev/null)" ] || return 0
    rm -rf "$env" "$folder/objects"
    # The licence texts are in the package cache, so it must last as long as the environment.
    CONDA_PKGS_DIRS=$folder/packages micromamba create --yes --quiet --prefix "$env" \
        --override-channels --channel conda-forge "${packages[@]}"
    cat >"$env/lib/pkgconfig/libjxr.pc" <<END
Name: libjxr
Description: JPEG XR
Version: 1.1
Libs: -ljxrglue -ljpegxr
Cflags: -I$env/include/jxrlib -D__ANSI__ -DDISABLE_PERF_MEASUREMENT
END
    # The C library has these two only from version 2.30.
    cat >"$env/include/unistd.h" <<END
#include_next <unistd.h>
#include <sys/syscall.h>
#define gettid() syscall(SYS_gettid)
#define getdents64(...) syscall(SYS_getdents64, __VA_ARGS__)
END
    echo "${packages[*]}" >"$env/packages"
}

# Linked into a folder of their own, so that the compiler sees nothing else of the system.
borrow_from_debian() {
    mkdir -p "$debian"
    ln -sf /usr/include/{csv.h,cjson/cJSON.h} /usr/lib/x86_64-linux-gnu/lib{csv,cjson}.so "$debian"
    printf 'Name: libcjson\nDescription: JSON\nVersion: 1\nLibs: -lcjson\n' >"$debian/libcjson.pc"
}

compile() {
    local options=(--with-cuda "--with-cuda-arch=$architectures" --with-jxrlib --with-openjpeg
        "CC=$compiler-gcc" "CXX=$compiler-g++" "NVCCFLAGS=-ccbin $compiler-g++"
        "CFLAGS=-O2 -Werror=implicit-function-declaration"
        "CPPFLAGS=-isystem $env/include -isystem $debian"
        "LDFLAGS=-s -L$env/lib -L$debian -Wl,--no-undefined,-rpath,$env/lib"
        PKG_CONFIG_PATH= "PKG_CONFIG_LIBDIR=$env/lib/pkgconfig:$debian")
    if [ ! -x "$top/configure" ] || [ ! -f "$top/Makefile.in" ]; then autoreconf --install "$top"; fi
    if [ "${options[*]}" != "$(cat "$folder/objects/options" 2>/dev/null)" ]; then
        rm -rf "$folder/objects"
        mkdir "$folder/objects"
        (cd "$folder/objects" && "$top/configure" --quiet "${options[@]}")
        echo "${options[*]}" >"$folder/objects/options"
    fi
    # make does not notice a change of the compilers' flags.
    find "$folder/objects" \( -name '*.o' -o -name '*.fatbin' \) ! -newer "$top/Makefile.am" -delete
    make -s -C "$folder/objects" -j"$(nproc)" libgpipe.so.1
}

pack() {
    local stage=$folder/stage
    PATH=$env/bin:$PATH
    rm -rf "$stage" "$folder/dist"
    mkdir "$stage" "$folder/dist"
    # Not every system has Expat, but auditwheel bundles it only under another name.
    patchelf --replace-needed libexpat.so.1 "$(readlink "$env/lib/libexpat.so.1")" \
        --output "$stage/libgpipe.so.1" "$folder/objects/libgpipe.so.1"
    (cd "$top" && GPIPE_PREBUILT=$stage/libgpipe.so.1 hatchling build -t wheel -d "$stage/plain")
    auditwheel repair --plat "manylinux_${glibc/./_}_x86_64" --only-plat \
        --wheel-dir "$stage/repaired" "$stage"/plain/*.whl
    wheel unpack --dest "$stage/unpacked" "$stage"/repaired/*.whl
    python "$here/licences.py" "$env" "$stage"/unpacked/*
    wheel pack --dest-dir "$folder/dist" "$stage"/unpacked/*
}

if ! command -v micromamba >/dev/null; then
    echo "$0: install micromamba, and put it on the PATH" >&2
    exit 1
fi
"$top/tests/setup/packages.sh" autoconf automake make pkgconf libcjson-dev libcsv-dev
mkdir -p "$folder"
make_environment
borrow_from_debian
compile
pack
