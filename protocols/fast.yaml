# The reference's medians in less time. A pause ends once the machine has settled, and a track
# ends once its median's interval is tight. It never pauses longer than the reference does.
name: fast
version: 1

warmup_input: 512
warmup_output: 32
starts: 3
min_runs: 3
tight: 5%
settle: 1s
