# Written by heartbeats. When a job's Python no longer starts it, this says so, once a day.
umask 077
PATH=/usr/bin:/bin:$PATH
here=${0%/*} count=0 stranded=

starts() {
    "$1" -I -c "$probe" </dev/null >/dev/null 2>&1
    # A hang-up, an interrupt or a shutdown says nothing about the install.
    case $? in 0 | 129 | 130 | 143) return 0 ;; esac
    return 1
}

is_done_today() {
    [ -f "$1" ] && read -r day <"$1" && [ "$day" = "$today" ]
}

# PYTHON FOLDER...
check() {
    count=$((count + 1))
    mark=$here/stranded-$count
    # The second try outlasts an upgrade that is going on.
    if starts "$1" || { sleep 3 && starts "$1"; }; then
        [ ! -e "$mark" ] || rm -f "$mark"
        return
    fi
    shift
    read -r now id today time zone <<END
$(date '+%s %Y%m%d-%H%M%S-0000 %Y-%m-%d %H:%M:%S %z')
END
    # The leading 1 keeps 08 and 09 from being read as octal.
    digits=1${zone#?}
    offset=$((${zone%????}((digits / 100 - 100) * 3600 + digits % 100 * 60)))
    line="FAIL $today $time run $id : $summary"
    for folder; do
        [ -f "$folder/job.json" ] && [ ! -e "$folder/hold.json" ] || continue
        stranded=yes
        is_done_today "$mark" && continue
        printf '\n%s, "id": "%s", "started": %s, "ended": %s, "utc_offset": %s}\n' \
            "$record" "$id" "$now" "$now" "$offset" >>"$folder/history.jsonl"
        printf '%s\n' "$line" >>"$folder/runs.log"
        printf '%s\n' "$line" >"$folder/.status.new" &&
            mv -f "$folder/.status.new" "$folder/status.txt"
    done
    echo "$today" >"$mark"
}

for_each_python check
# A desktop that is not up yet is tried again in the next round.
if [ -n "$stranded" ] && ! is_done_today "$here/stranded-told" && tell; then
    echo "$today" >"$here/stranded-told"
fi
