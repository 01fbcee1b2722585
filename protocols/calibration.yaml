# What `tokcal calibrate` runs under: no pauses, so that a machine is measured as it runs when warm.
# Its probes have tracks of their own; those below serve `tokcal run`.
name: calibration
version: 3

warmup_output: 2
runs: 3
retries: 3

pause_run: 0s
pause_track: 0s
pause_model: 0s
pause_engine: 0s

# Only a device that slows itself down is left to cool.
cooldown: 2s
max_cooldowns: 0

tracks:
  - {id: tg16, test: tg, input: 64, output: 16}
  - {id: tg16-1k, test: tg, input: 1k, output: 16}
  - {id: tg16-4k, test: tg, input: 4k, output: 16}
  - {id: pp128, test: pp, input: 128, output: 2}
  - {id: pp512, test: pp, input: 512, output: 2}
  - {id: pp2k, test: pp, input: 2k, output: 2}
  - {id: pp4k, test: pp, input: 4k, output: 2}
  - {id: pp16k, test: pp, input: 16k, output: 2}
