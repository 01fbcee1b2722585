name: "calibration"
version: "3"
warmup: 1
warmup_output: 2
runs: 3
retries: 3
pause_run: 0
pause_track: 0
pause_model: 0
pause_engine: 0
thermal_limit: 85
cooldown: 2
max_cooldowns: 0
batch: 512
ubatch: 512
flash_attn: true
temperature: 0.7
min_output: 128
timeout: 60
timeout_per_token: 0.1
tracks:
  - id: "tg16"
    test: "tg"
    input: 64
    output: 16
  - id: "tg16-1k"
    test: "tg"
    input: 1024
    output: 16
  - id: "tg16-4k"
    test: "tg"
    input: 4096
    output: 16
  - id: "pp128"
    test: "pp"
    input: 128
    output: 2
  - id: "pp512"
    test: "pp"
    input: 512
    output: 2
  - id: "pp2k"
    test: "pp"
    input: 2048
    output: 2
  - id: "pp4k"
    test: "pp"
    input: 4096
    output: 2
  - id: "pp16k"
    test: "pp"
    input: 16384
    output: 2
