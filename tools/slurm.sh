#!/usr/bin/env bash
# Usage: slurm.sh PARTITION GPUS train|test|index [arguments of that mmpops command]
set -euo pipefail
gpus=${2:?give PARTITION GPUS COMMAND}
per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
# shellcheck disable=SC2086
exec srun --partition "$1" --ntasks "$gpus" --ntasks-per-node "$per_node" --gres "gpu:$per_node" \
    --cpus-per-task "${CPUS_PER_TASK:-8}" --kill-on-bad-exit=1 ${SRUN_ARGS:-} \
    "${PYTHON:-python}" -u -m mmpops "${@:3}" --launcher slurm
