"""The shell functions that a checked line calls. Each keeps `$?` as it found it.

They write to the descriptor REPORT: the runner's standard error or, within a pipe, the judge of
that pipe. SPARE is one more descriptor that the line does not use. `_hb_mode` holds a `c` while
a function is called as a condition, an `a` while its questions may be answered with no, and a `g`
while the line must go on after a failure to reach its handler.
"""

CHECKS = r"""
_hb_mode= _hb_stage=0 _hb_jobs=;
exec REPORT>&2;
_hb_tell() { printf '\036heartbeats %s %s %s %s\n' "$_hb_stage" "$@" >&REPORT; };
_hb_note() {
    case $_hb_mode in *c*) return 1;; esac;
    case $4$_hb_mode in *a*) case " $3 " in *" $1 "*) return 1;; esac;; esac;
    [ "$1" = 141 ] || _hb_tell list "$1" "$2" || :;
};
_hb_is() { return "$1"; };
_hb_check() {
    _hb_code=$?;
    _hb_note "$_hb_code" "$@" && case $_hb_mode in *g*) ;; *) exit "$_hb_code";; esac;
    return "$_hb_code";
};
_hb_go_on() { _hb_code=$?; _hb_note "$_hb_code" "$@" || :; return "$_hb_code"; };
_hb_as() {
    _hb_code=$? _hb_mode=$1/$_hb_mode; shift;
    _hb_is "$_hb_code" && :; "$@"; set -- "$?";
    _hb_mode=${_hb_mode#*/}; return "$1";
};
"""
"""A check is given a program's name, the codes that are answers, and an `a` if those may pass."""

PIPES = r"""
_hb_begin() { set -- "$?" "$1"; _hb_stage=$2 _hb_jobs=; return "$1"; };
_hb_for() {
    sleep "$1" >&- & _hb_timer=$!; shift;
    {
        trap 'kill "$!"; exit' TERM;
        "$@" <&SPARE & wait "$!";
        kill -9 "$_hb_timer";
    } & wait "$_hb_timer" && kill "$!"; wait;
};
_hb_unread() {
    exec SPARE<&0 2>/dev/null; PATH=/usr/bin:/bin:$PATH;
    [ -n "$(_hb_for "$1" od -An -N1)" ] || return 0;
    echo more; _hb_for 2 dd bs=4096 count=256 of=/dev/null;
};
_hb_end() {
    set -- "$?" "$@"; set +ex;
    case " $3 " in *" $1 "*) _hb_tell answer "$1" "$2";; *) _hb_tell end "$1" "$2";; esac;
    case $_hb_stage:$1:$4 in 1:*|*:0:all) return 0;; esac;
    exec >/dev/null;
    [ -z "$(_hb_unread "$5")" ] || _hb_tell left 0 -;
};
_hb_judge() {
    set +ex; _hb_left= _hb_failed= _hb_last=1;
    while IFS=' ' read -r _hb_mark _hb_from _hb_kind _hb_code _hb_name; do
        case $_hb_from:$_hb_kind in
            *:left) _hb_left="$_hb_left $((_hb_from - 1)) "; continue;;
            "$1":end|"$1":answer) _hb_last=$_hb_code; continue;;
            "$1":*) _hb_tell "$_hb_kind" "$_hb_code" "$_hb_name"; continue;;
            *:answer) continue;;
        esac;
        case $_hb_code:$_hb_left in 0:*|141:*|*" $_hb_from "*) continue;; esac;
        _hb_failed=${_hb_failed:-$_hb_code};
        case $2$_hb_mode in *c*) ;; *) _hb_tell pipe "$_hb_code" "$_hb_name";; esac;
    done;
    return "${_hb_failed:-$_hb_last}";
};
"""
"""A writer that ignores SIGPIPE fails like any other when its reader leaves, as `head` does. So
the pipe is kept open a little longer: a writer that ends meanwhile is judged by its exit code,
and one that is still writing was cut off on purpose."""

JOBS = r"""
_hb_started() { _hb_jobs="$_hb_jobs$!:$1 "; };
_hb_collect() {
    set -- "$?" "$1";
    while [ -n "$_hb_jobs" ]; do
        _hb_job=${_hb_jobs%% *} _hb_jobs=${_hb_jobs#* };
        if [ "$2" = all ] || ! kill -0 "${_hb_job%%:*}" 2>/dev/null; then
            wait "${_hb_job%%:*}" 2>/dev/null || _hb_note "$?" "${_hb_job#*:}" 'KILLED' a || :;
        fi;
    done;
    return "$1";
};
_hb_wait() {
    [ "$#" != 0 ] || _hb_collect all || :;
    for _hb_job in "$@"; do
        _hb_rest=" $_hb_jobs";
        case $_hb_rest in *" $_hb_job:"*)
            _hb_after=${_hb_rest#*" $_hb_job:"};
            _hb_rest="${_hb_rest%%" $_hb_job:"*} ${_hb_after#* }" _hb_jobs=${_hb_rest# };;
        esac;
    done;
    wait "$@";
};
"""
"""For a line that signals or waits for its background programs, and so needs their own ids."""

KILLED = "129 130 137 141 143"


def definitions(helpers: str, report: int, spare: int) -> str:
    """On one line, so that the shell's messages give the user's own line numbers."""
    text = " ".join(line.strip() for line in helpers.split("\n"))
    for name, value in (("REPORT", report), ("SPARE", spare), ("KILLED", KILLED)):
        text = text.replace(name, str(value))
    return text
