#!/bin/bash
# usage: tests/slurm/run.sh [BUILD-TREE]       (as root; not part of `make check`)
#
# Tries graphs/slurm on a real one-node Slurm from Debian's packages. The daemons live in their own
# network, host-name and process namespaces, so they have only loopback and end with this script.
# The node's three GPUs are stand-ins. If tests/emulator is built, the shards ask for them and
# compute on the emulator; if not, they ask for none.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "${1:-$top/build}")

if [ $$ != 1 ]; then
    "$top/tests/setup/packages.sh" munge slurmctld slurmd slurm-client iproute2
    exec unshare --net --uts --pid --mount-proc --kill-child "$0" "$build"
fi

scratch=$(mktemp -d)
cd "$scratch"
export SLURM_CONF=$scratch/slurm.conf

finish() {
    local status=$?
    [ $status = 0 ] || tail -n 20 ./*.log >&2 || true
    # shellcheck disable=SC2046 # a word for each daemon
    kill $(jobs -p) 2>/dev/null || true
    wait
    rm -rf "$scratch"
    exit $status
}
trap finish EXIT

# usage: await WHAT COMMAND...
await() {
    for _ in $(seq 240); do
        if "${@:2}"; then return; fi
        sleep 0.5
    done
    echo "FAILED: waited in vain for $1" >&2
    return 1
}

# usage: expect WHAT COMMAND...
expect() {
    "${@:2}" || { echo "FAILED: $1" >&2 && return 1; }
    echo "ok: $1"
}

node_is_idle() {
    [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]
}

queue_is_empty() {
    local queue
    queue=$(squeue --noheader) && [ -z "$queue" ]
}

start_slurm() {
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # the resolver wants an address besides 127.0.0.1
    mkdir state spool
    for gpu in 0 1 2; do mknod "gpu$gpu" c 1 3; done
    echo "Name=gpu File=$scratch/gpu[0-2] Flags=nvidia_gpu_env" >gres.conf
    echo "CgroupPlugin=cgroup/v1" >cgroup.conf
    cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=24 RealMemory=65536 Gres=gpu:3
PartitionName=all Nodes=localhost Default=YES
END
    mungekey --create --keyfile munge.key
    munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
        --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" &>munged.log &
    await munged test -S munge.socket
    slurmctld -D &>slurmctld.log &
    slurmd -D &>slurmd.log &
    await "the node" node_is_idle
}

make_batch() {
    for well in $(seq 10); do
        "$build/gpipe" sample "plate/A $well.tif" --pages 2 --size $((120 + well)) --quiet
    done
    cat >graph.yaml <<'END'
params: {out: out}
nodes:
  raw:     {op: load, path: "plate/{well}.tif"}
  mask:    {op: threshold, in: raw, method: otsu, per: plane}
  objects: {op: label, in: mask}
  rows:    {op: measure, in: objects, intensity: [raw]}
  labels:  {op: save, in: objects, path: "$out/{well}.tif"}
  table:   {op: save, in: rows, path: $out/all.csv}
END
    # Notes each shard's GPU, and lets none start until all three are running.
    cat >gated-gpipe <<END
#!/bin/sh
[ -z "\$SLURM_ARRAY_TASK_ID" ] || echo "\$CUDA_VISIBLE_DEVICES" >>started
until [ "\$(wc -l <started)" -ge 3 ]; do sleep 0.2; done
exec "$build/gpipe" "\$@"
END
    chmod +x gated-gpipe
}

# Sets `array` and `collector`.
submit_and_wait() {
    local said
    said=$(GPIPE=$scratch/gated-gpipe "$top/graphs/slurm/submit.sh" 3 --time=5 -- graph.yaml "$@")
    array=$(sed -n 's/^shards: //p' <<<"$said")
    collector=$(sed -n 's/^collector: //p' <<<"$said")
    await "the jobs" queue_is_empty
}

# usage: has JOB PATTERN...
has() {
    local job
    job=$(scontrol --oneliner show job "$1")
    for pattern in "${@:2}"; do
        if [[ $pattern == !* ]]; then
            [[ $job != *${pattern#!}* ]] || return 1
        else
            [[ $job == *$pattern* ]] || return 1
        fi
    done
}

# usage: submit_with SBATCH-OPTION...
# The jobs only note their arguments. Sets `array` and `collector`.
submit_with() {
    local said
    said=$(GPIPE=/bin/echo GPIPE_GRES=gpu:1 "$top/graphs/slurm/submit.sh" 3 "$@" -- graph.yaml)
    array=$(sed -n 's/^shards: //p' <<<"$said")
    collector=$(sed -n 's/^collector: //p' <<<"$said")
    await "the jobs" queue_is_empty
    expect "with $*, the collector ran once, with no GPU" \
        has "$collector" JobState=COMPLETED '!ArrayJobId' '!gpu:' '!gres/gpu'
}

try_options() {
    submit_with --time=5
    expect "the shards have their defaults" has "$array" CPUs/Task=8 MinMemoryNode=16G gpu:1
    expect "and so has the collector" has "$collector" CPUs/Task=1 MinMemoryNode=4G
    submit_with --mem-per-cpu 1G --array=0-2%2
    expect "the array is throttled" has "$array" ArrayTaskThrottle=2 MinMemoryCPU=1G
    expect "the collector's memory is per CPU" has "$collector" MinMemoryCPU=1G
    submit_with --mem-per-gpu=2G --cpus-per-gpu 3 -G 1 -a0-2%1
    expect "memory and CPUs are per GPU" has "$array" 'MemPerTres=*2048' 'CpusPerTres=*3'
    expect "a shard uses those CPUs" grep -q -- "cuda --threads 3" "gpipe-${array}_2.log"
    SBATCH_MEM_PER_CPU=1G submit_with -c 2 --gpus-per-node=1
    expect "the environment counts too" has "$array" CPUs/Task=2 MinMemoryCPU=1G
}

start_slurm
make_batch
backend=cpu
export GPIPE_GRES=
if [ -e "$build/tests/emulator/libcuda.so.1" ]; then
    backend=cuda
    export GPIPE_GRES=gpu:1 LD_LIBRARY_PATH=$build/tests/emulator
fi
"$build/gpipe" run graph.yaml out=plain --backend $backend --quiet

submit_and_wait
tail gpipe-*.log
expect "three shards ran at once" test "$(wc -l <started)" = 3
if [ $backend = cuda ]; then
    expect "each had its own GPU" test "$(sort started | paste -sd,)" = 0,1,2
    expect "each computed on it" test "$(grep -li emulat "gpipe-${array}_"*.log | wc -l)" = 3
fi
expect "the collector redid nothing" grep -q "0 done, 10 up to date" "gpipe-$collector.log"
expect "the table has every well" test "$(cut -d, -f1 out/all.csv | sort -u | wc -l)" = 11
expect "the table equals a plain run's" cmp out/all.csv plain/all.csv

truncate -s 100 "plate/A 5.tif"
submit_and_wait out=broken
expect "a failed shard names its file" grep -q "A 5.tif" "gpipe-${array}_1.log"
expect "and cancels the collector" grep -q JobState=CANCELLED <(scontrol show job "$collector")
expect "so no table is written" test ! -e broken/all.csv

try_options
