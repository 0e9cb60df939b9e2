# Bash completion for gpipe.
# shellcheck shell=bash

_gpipe_options() {
    local planning="--backend --device --threads --memory --batch --no-reuse --no-graph --dump --only --quiet"
    case $1 in
    run) echo "$planning --report --html --sweep --trace --sync --keep-going --resume --shard" ;;
    check) echo --dump --only --quiet ;;
    plan) echo "$planning --json --dot" ;;
    info) echo --json --series ;;
    nodes) echo --schema --markdown ;;
    sample) echo --threads --quiet --pages --size --channels ;;
    "") echo --version ;;
    esac
    echo --help
}

# With nothing to offer, the shell completes file names.
_gpipe() {
    local program=$1 word=$2 previous=$3 command="" words=""
    [ "$COMP_CWORD" -eq 1 ] || command=${COMP_WORDS[1]}
    if [ "$previous" = --backend ]; then
        words="auto cuda cpu"
    elif [[ $word == -* ]]; then
        words=$(_gpipe_options "$command")
    elif [ -z "$command" ]; then
        words="run check plan info nodes devices sample"
    elif [ "$command" = nodes ]; then
        words=$("$program" nodes 2>/dev/null | sed -n 's/^ *\([a-z_][a-z0-9_]*\)  .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _gpipe gpipe
