# shellcheck shell=bash
# The command knows its own options. Its status is 1 where the word is the name of a file.
_perflens() {
    local line=${COMP_LINE:0:COMP_POINT} words offers
    # COMP_WORDS is split at each = and :, as in --event=sched:sched_switch.
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    COMPREPLY=()
    offers=$("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
    if (($? == 1)); then
        compopt -o default
    elif [[ $offers ]]; then
        mapfile -t COMPREPLY <<<"$offers"
        COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
        # Only $2, what follows the last = or :, is replaced.
        COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
    fi
}
complete -F _perflens perflens
