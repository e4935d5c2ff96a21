# shellcheck shell=bash disable=SC2034
# How the demo is compiled, and how perf makes its saved recording.

# Without optimisation every function keeps its frame, leaves included.
compile_flags=(-O0 -fno-omit-frame-pointer)

# User space only, which an ordinary user may record at perf_event_paranoid 2.
record_flags=(-g -e cpu-clock:u -F 999 --user-callchains --no-bpf-event --no-buildid-cache)
