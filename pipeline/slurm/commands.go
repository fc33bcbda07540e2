package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

// jobPrefix starts the name of every job. The batch's id follows.
const jobPrefix = "dcid-"

// script is every job's script. The command comes as its arguments, so no shell
// ever reads a path or a value.
const script = "#!/bin/sh\nexec \"$@\"\n"

func command(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	for _, variable := range os.Environ() {
		// A user's filters would hide jobs from squeue, or make scancel ask questions.
		if !strings.HasPrefix(variable, "SQUEUE_") && !strings.HasPrefix(variable, "SCANCEL_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

var arrayLimit = regexp.MustCompile(`(?m)(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)`)

// maxArraySize is the most tasks that one array may have, or 0 if the cluster has no arrays.
func maxArraySize(ctx context.Context) (int, error) {
	config, err := command(ctx, "scontrol", "show", "config")
	if err != nil {
		return 0, fmt.Errorf("--executor slurm needs a Slurm cluster: %w", err)
	}
	size := 1001 // Slurm's default
	for i, match := range arrayLimit.FindAllStringSubmatch(config, -1) {
		if n, err := strconv.Atoi(match[1]); err == nil && (i == 0 || n < size) {
			size = n
		}
	}
	return size, nil
}

// A queued task is one that Slurm has not finished with.
type queued struct {
	batch, job string
	index      int
	running    bool
	// reason is Slurm's word for why it is pending.
	reason string
}

// queue lists this user's tasks that dcid submitted and that are still pending or running.
func queue(ctx context.Context) ([]queued, error) {
	out, err := command(ctx, "squeue", "--user="+strconv.Itoa(os.Getuid()), "--all", "--array", "--noheader", "--format=%F %K %T %j %r")
	var tasks []queued
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) < 5 {
			continue
		}
		if id, ours := strings.CutPrefix(fields[3], jobPrefix); ours {
			index, _ := strconv.Atoi(fields[1]) // A job that is no array has N/A, and is task 0.
			tasks = append(tasks, queued{id, fields[0], index, fields[2] == "RUNNING", strings.Trim(fields[4], ",")})
		}
	}
	return tasks, err
}

// sbatch submits a batch to start after the jobs have ended, and returns its job's id.
func sbatch(ctx context.Context, b *batch, r pipeline.Resources, asArray bool, after []string, options Options) (string, error) {
	log := "0.log"
	args := []string{"--parsable", "--nodes=1", "--ntasks=1", "--requeue", "--open-mode=append", "--chdir=" + b.dir}
	if asArray {
		log, args = "%a.log", append(args, fmt.Sprintf("--array=0-%d", len(b.Tasks)-1))
	}
	args = append(args, "--output="+filepath.Join(strings.ReplaceAll(b.dir, "%", "%%"), log))
	if len(after) > 0 {
		// Not afterok: one failed cell must not hold back the others.
		args = append(args, "--dependency=afterany:"+strings.Join(after, ":"))
	}
	args = append(args, resourceOptions(r)...)
	args = append(append(args, options.Extra...), "--job-name="+jobPrefix+b.id(), filepath.Join(b.dir, scriptFile))
	args = append(append(args, options.Worker...), b.dir)
	// An interrupt must not cut sbatch short, or there would be a job that nobody knows of.
	out, err := command(context.WithoutCancel(ctx), "sbatch", args...)
	job, _, _ := strings.Cut(strings.TrimSpace(out), ";")
	return job, err
}

// resourceOptions asks for the resources that are set. To Slurm a time or a memory
// of 0 means all that there is, and to a manifest 0 GPUs mean none.
func resourceOptions(r pipeline.Resources) (options []string) {
	add := func(option, value string) {
		if value != "" {
			options = append(options, option+value)
		}
	}
	add("--partition=", r.Partition)
	add("--account=", r.Account)
	add("--time=", r.Time)
	add("--mem=", r.Memory)
	if r.CPUs > 0 {
		add("--cpus-per-task=", strconv.Itoa(r.CPUs))
	}
	if r.GPUs != "0" {
		add("--gres=gpu:", r.GPUs)
	}
	return options
}
