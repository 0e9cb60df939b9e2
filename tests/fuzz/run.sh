#!/bin/bash
# usage: tests/fuzz/run.sh SECONDS [TARGET...]
# Runs each target (default: every .c file here) for that long under libFuzzer, ASan and UBSan.
# GPIPE_SEED changes the seed from 1; 0 picks one at random. The build, the growing corpora and any
# failing input are kept in build-fuzz/; pass such an input to build-fuzz/tests/fuzz/TARGET.fuzzer.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD
if ! [[ ${1-} =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: tests/fuzz/run.sh SECONDS [TARGET...]" >&2
    exit 2
fi
seconds=$1
shift
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(basename -s .c tests/fuzz/*.c)
python=$(realpath -ms "${GPIPE_BUILD:-build}/venv/bin/python")
[ -x "$python" ] || python=python3

build() {
    local sanitizers="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
    [ -f Makefile ] ||
        "$top/configure" --quiet --without-cuda CC="${CC:-clang}" CFLAGS="-O1 -g1 $sanitizers"
    local programs=("${targets[@]/#/tests/fuzz/}")
    # No target runs a kernel, and instrumenting the unrolled ones takes clang very long.
    make -s -j"$(nproc)" CFLAGS="-O0 -w" kernel-objects >/dev/null
    make -s -j"$(nproc)" gpipe "${programs[@]/%/.fuzzer}" >/dev/null
    { ./gpipe nodes --schema && ./gpipe nodes math; } | grep -oE '[A-Za-z_][A-Za-z0-9_]{1,15}' |
        sort -u | sed 's/.*/"&"/' >words.dict
}

seed_with_texts() {
    local folder=$1
    while shift && [ $# -gt 0 ]; do printf '%b' "$1" >"$folder/seed-$#"; done
}

# The records of a real run, whose join has the id that gathered.c looks for.
seed_with_records() {
    rm -rf records
    mkdir -p records/in
    printf 'label,x\n1,p\n2,q\n' >records/in/A1.csv
    printf 'y,label\n0.5,3\n' >records/in/A2.csv
    cat >records/g.yaml <<'END'
nodes:
  a: {op: load, path: 'records/in/{well}.csv'}
  d: {op: derive, in: a, columns: {n: label / 2}}
  j: {op: join, in: [d, a]}
  s: {op: save, in: j, path: records/all.csv}
END
    ./gpipe run records/g.yaml --quiet
    for record in records/.gpipe/*; do cat "$record" && printf '\x7f'; done | head -c -1 >"$1/seed"
}

# Seeds a target's corpus, and sets `options`.
prepare() {
    local corpus=corpus/$1
    mkdir -p "$corpus"
    options=()
    case $1 in
    graph)
        cp "$top"/graphs/*.yaml "$corpus"
        options=(-dict=words.dict)
        ;;
    expression)
        seed_with_texts "$corpus" '(raw - dark) / max(flat, 1e-3)' \
            'where(a > 2 and not b <= -.5, sqrt(abs(a)), clip(pow(b, 2), 0, 1))' \
            "where(k == 'A1' or missing(\`b\`), previous(k), 1 < b - p99_9(a) < count())" \
            'sum(a * b) / std(a - median(b)) + min(a) * max(b) + (first(k) != last(k)) + mean(k)'
        options=(-dict=words.dict)
        ;;
    gathered)
        seed_with_records "$corpus"
        ;;
    metadata)
        "${PYTHON:-$python}" -B "$top/tests/fuzz/metadata_seeds.py" "$corpus"
        options=(-max_len=6000 -malloc_limit_mb=10000)
        ;;
    pattern)
        seed_with_texts "$corpus" 'plate/{well}_{site}.tif\nplate/A1_2_µ.tif' \
            '{a}/{{x}}/{a}_*.tif\nb/{x}/b_007.tif' \
            '{well}_{site}.tif\nB_07_2.tif\n([A-H]|x)_[[:digit:]\\d]{1,2}\\d*'
        options=(-max_len=200)
        ;;
    record)
        seed_with_texts "$corpus" \
            'gpipe resume record 1\nI 0 2\n\nid\nF 5 5\na.tif\n9 1.0\nR 3 5\nout\n1,2\r\n\n' \
            'gpipe resume record 2\nN 0 23\n\nWx\0F1 1 2 0x1p+0 3 4.5\0\n' \
            'gpipe resume record 2\nI 0 2\n\nid\nL 7 0\n0.files\n\nF 1 11\na\n9 1.0 2.0 3\n'
        ;;
    table)
        seed_with_texts "$corpus" 'well,drug,,dose\r\nA01,"a, ""b""\n",,007\r\n,,,\r\n B2 ,µ\r\n' \
            "\xef\xbb\xbfsep=;\nx;y\n-1,5E-03;'=1\n" 'x\ty\r\xc2\xa01\t" 2"'
        options=(-max_len=300)
        ;;
    *) # a file format, whose seeds come from its writer in the tests
        "${PYTHON:-$python}" -B "$top/tests/fuzz/$1_seeds.py" "$corpus"
        options=(-max_len=20000 -malloc_limit_mb=10000)
        ;;
    esac
}

[ -n "${CC-}" ] || tests/setup/packages.sh clang libclang-rt-dev
[ -x configure ] || autoreconf --install
mkdir -p build-fuzz
cd build-fuzz
build

export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
    prepare "$1"
    if "tests/fuzz/$1.fuzzer" -seed="${GPIPE_SEED:-1}" -max_total_time="$seconds" -timeout=25 \
        -artifact_prefix="$PWD/$1-" "${options[@]}" "corpus/$1" >"$1.log" 2>&1; then
        echo "$1: $(tail -n 1 "$1.log")"
    else
        tail -n 60 "$1.log"
        echo "$1: FAILED; see $PWD/$1.log"
        return 1
    fi
}

# One for each core at a time.
status=0
for ((first = 0; first < ${#targets[@]}; first += $(nproc))); do
    running=()
    for target in "${targets[@]:first:$(nproc)}"; do
        fuzz "$target" &
        running+=($!)
    done
    for job in "${running[@]}"; do wait "$job" || status=1; done
done
exit "$status"
