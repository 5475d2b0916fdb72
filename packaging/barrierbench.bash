# shellcheck shell=bash
# Bash completion. Every word comes from the binary, so it knows a plug-in's barriers too.

# The values that an option takes: BINARY OPTION [--load=FILE...]
_barrierbench_values() {
    local binary=$1 option=$2
    shift 2
    case $option in
        --barrier | --workload)
            echo all
            "$binary" list "$@" --csv - | awk -F, -v kind="${option#--}" '$2 == kind { print $3 }'
            ;;
        --option)
            "$binary" list "$@" --csv - | awk -F, '$2 == "barrier_option" { print $3 "=" }'
            ;;
        --trace)
            echo all
            "$binary" list | sed -n '/--trace:$/,/^$/s/^  //p'
            ;;
        --working-set)
            echo L1 L2 LLC
            ;;
        --part)
            # Of the command that is being completed.
            "$binary" "${COMP_WORDS[1]}" --help | sed -nE 's/^  --part [A-Z]+ +of ([^(]*).*/all \1/p' | tr , ' '
            ;;
        --unit)
            echo ns cycles percent
            ;;
        --turn)
            echo off
            ;;
        --by)
            echo barrier workload
            "$binary" list --csv - | awk -F, '$2 == "option" { print $3 }'
            ;;
        *)
            "$binary" --help | awk -v option="$option" \
                '$1 == option && $2 ~ /^[a-z]+[,|]/ { gsub(/[,|]/, " ", $2); print $2 }'
            ;;
    esac
}

_barrierbench() {
    local binary=${1/#\~/$HOME} current=$2 previous=$3 command=run words="" prefix="" loads=() index
    ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == -* ]] || command=${COMP_WORDS[1]}
    # Bash splits --option=value at the sign.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    for ((index = 1; index + 1 < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} != --load ]] || loads+=("--load=${COMP_WORDS[index + 1]}")
    done
    # What follows -- is another program's command line.
    for ((index = 2; index < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} == -- ]] || continue
        COMPREPLY=()
        ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    done
    if [[ $current == -* ]]; then
        words=$("$binary" "$command" --help 2>/dev/null)
        words=$(grep -oE -- '--[a-z][a-z_-]*[a-z]' <<<"$words" | sort -u)
    elif ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        words=$("$binary" --help | sed -nE '/^Usage/,/^$/s/^  barrierbench \[?([a-z]+).*/\1/p')
        ((COMP_CWORD > 1)) || words+=" help"
    elif [[ $previous == sweep ]]; then
        words=$("$binary" sweep --list | grep -oE '^[a-z0-9-]+')
    elif [[ $command == ab && $previous != --* ]]; then
        words=$(_barrierbench_values "$binary" --barrier "${loads[@]}" 2>/dev/null | grep -vx all)
        compopt -o filenames 2>/dev/null
        words+=" $(compgen -f -X '!*.so' -- "$current")"
    elif [[ $previous == --* ]]; then
        words=$(_barrierbench_values "$binary" "$previous" "${loads[@]}" 2>/dev/null)
        [[ $current != *,* ]] || prefix=${current%,*},
    fi
    [[ $previous != --option ]] || compopt -o nospace 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "${current#"$prefix"}")
    if [[ $previous == --trace && $current != -* ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -P "$prefix" -f -- "${current#"$prefix"}")
    fi
}

complete -o default -F _barrierbench barrierbench
