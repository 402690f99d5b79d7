#!/bin/bash
# A sweep on a Ray cluster that lives as long as one Slurm job:
#   sbatch examples/clusters/slurm.sh spec.toml --data faces/
# Submit it from an environment that has facesweep and that every node can see.
#SBATCH --job-name=facesweep
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
set -euo pipefail

export RAY_AUTH_MODE=token
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN
# With statistics off, Ray still sends one report. This one goes nowhere.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/

# Other jobs may share the node, so the port and the folder are this job's own.
head=$(hostname --ip-address | cut -d ' ' -f 1)
port=$((20000 + SLURM_JOB_ID % 10000))
folder=$(mktemp -d /tmp/ray.XXXXXX)
trap 'rm -rf "$folder"' EXIT
# The head asks cloud metadata services where it runs, unless its home folder holds this file.
echo '{}' >"$folder/ray_bootstrap_config.yaml"

# Ray would offer all the memory of a node, whatever Slurm has granted. The rest is for the head and the driver.
bytes=$((SLURM_MEM_PER_NODE * 1024 * 1024))
store=$((bytes / 10))

HOME=$folder ray start --head --node-ip-address "$head" --port "$port" --temp-dir "$folder" --include-dashboard false \
  --num-cpus 0 --object-store-memory "$store"
# srun does not take --cpus-per-task from sbatch in every version of Slurm. Slurm ends both with the job.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" ray start --block --address "$head:$port" \
  --num-cpus "$SLURM_CPUS_PER_TASK" --memory $((bytes * 6 / 10)) --object-store-memory "$store" &

facesweep run "$@" --address "$head:$port"
