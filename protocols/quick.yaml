# For a first look: three runs, each after a fresh start, and short pauses,
# whatever the machine's state.
name: quick
version: 1

runs: 3
starts: 3
retries: 1

pause_run: 1s
pause_track: 2s
pause_model: 5s
pause_engine: 5s
