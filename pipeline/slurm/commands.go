package slurm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

// jobPrefix starts the name of every job. The batch's id follows.
const jobPrefix = "dcid-"

// script is every job's script. The command comes as its arguments, so no shell
// ever reads a path or a value.
const script = "#!/bin/sh\nexec \"$@\"\n"

// command runs one of Slurm's programs, on the named cluster or else the usual one.
func command(ctx context.Context, cluster, name string, args ...string) (string, error) {
	if cluster != "" {
		args = slices.Insert(args, 0, "--clusters="+cluster)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, environment(os.Environ())
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

var (
	// slurmVariable matches what Slurm's programs take for options, and what a job inherits from the job that submits it.
	slurmVariable = regexp.MustCompile(`^(SBATCH|SQUEUE|SCANCEL|SLURM|SLURMD)_`)
	// connectionVariable matches those that only say how to reach the controller.
	connectionVariable = regexp.MustCompile(`^SLURM_(CONF|CONF_SERVER|JWT|CLUSTERS)=`)
	// cardsVariable matches those by which Slurm shows a job its GPUs.
	cardsVariable = regexp.MustCompile(`^(CUDA_VISIBLE_DEVICES|ROCR_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL)=`)
)

// environment leaves out the variables that would change a job, hide it from squeue, or make scancel ask questions.
func environment(all []string) []string {
	inJob := slices.ContainsFunc(all, func(v string) bool { return strings.HasPrefix(v, "SLURM_JOB_ID=") })
	return slices.DeleteFunc(slices.Clone(all), func(v string) bool {
		return slurmVariable.MatchString(v) && !connectionVariable.MatchString(v) || inJob && cardsVariable.MatchString(v)
	})
}

// namedClusters lists the clusters that options for sbatch, or else the environment, choose among.
func namedClusters(options []string) []string {
	names := os.Getenv("SLURM_CLUSTERS")
	for _, match := range clustersOption.FindAllStringSubmatch(" "+strings.Join(options, " "), -1) {
		names = match[1]
	}
	return strings.FieldsFunc(names, func(r rune) bool { return r == ',' })
}

var clustersOption = regexp.MustCompile(` (?:-M ?|--clusters?[= ])(\S+)`)

var arrayLimit = regexp.MustCompile(`(?m)(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)`)

var clusterName = regexp.MustCompile(`(?m)^ClusterName\s*= (\S+)`)

// configuration gives a cluster's name, and the most tasks that one array may have, which is 0 if it has no arrays.
func configuration(ctx context.Context, cluster string) (name string, size int, err error) {
	config, err := command(ctx, cluster, "scontrol", "show", "config")
	if err != nil {
		return "", 0, fmt.Errorf("--executor slurm needs a Slurm cluster: %w", err)
	}
	if match := clusterName.FindStringSubmatch(config); match != nil {
		name = match[1]
	}
	size = 1001 // Slurm's default
	for i, match := range arrayLimit.FindAllStringSubmatch(config, -1) {
		if n, err := strconv.Atoi(match[1]); err == nil && (i == 0 || n < size) {
			size = n
		}
	}
	return name, size, nil
}

// A job is one of a cluster's. The cluster is empty if it is the usual one.
type job struct{ id, cluster string }

// A queued task is one that Slurm has not finished with.
type queued struct {
	batch   string
	job     job
	index   int
	running bool
	// reason is Slurm's word for why it is pending.
	reason string
}

// queue lists this user's tasks on a cluster that dcid submitted and that are still pending or running.
func queue(ctx context.Context, cluster string) ([]queued, error) {
	out, err := command(ctx, cluster, "squeue", "--user="+strconv.Itoa(os.Getuid()), "--all", "--array", "--noheader", "--format=%F %K %T %j %r")
	var tasks []queued
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) == 2 && fields[0] == "CLUSTER:" {
			cluster = fields[1]
		}
		if len(fields) < 5 {
			continue
		}
		if id, ours := strings.CutPrefix(fields[3], jobPrefix); ours {
			index, _ := strconv.Atoi(fields[1]) // A job that is no array has N/A, and is task 0.
			tasks = append(tasks, queued{id, job{fields[0], cluster}, index, fields[2] == "RUNNING", strings.Trim(fields[4], ",")})
		}
	}
	return tasks, err
}

// sbatch submits a batch to start after the jobs have ended, which are all of one cluster.
func sbatch(ctx context.Context, b *batch, r pipeline.Resources, asArray bool, after []job, options Options) (job, error) {
	log := "0.log"
	args := []string{"--parsable", "--nodes=1", "--ntasks=1", "--requeue", "--open-mode=append", "--chdir=" + b.dir}
	if asArray {
		log, args = "%a.log", append(args, fmt.Sprintf("--array=0-%d", len(b.Tasks)-1))
	}
	args = append(args, "--output="+filepath.Join(strings.ReplaceAll(b.dir, "%", "%%"), log))
	args = slices.Concat(args, resourceOptions(r), options.Extra)
	if len(after) > 0 {
		// Not afterok: one failed cell must not hold back the others.
		args = append(args, "--dependency=afterany:"+strings.Join(jobIDs(after), ":"))
		if after[0].cluster != "" {
			args = append(args, "--clusters="+after[0].cluster)
		}
	}
	args = slices.Concat(args, []string{"--job-name=" + jobPrefix + b.id(), filepath.Join(b.dir, scriptFile)}, options.Worker, []string{b.dir})
	// An interrupt must not cut sbatch short, or there would be a job that nobody knows of.
	out, err := command(context.WithoutCancel(ctx), "", "sbatch", args...)
	match := submitted.FindStringSubmatch(out)
	if match == nil {
		return job{}, cmp.Or(err, fmt.Errorf("sbatch printed %q in place of a job's id", out))
	}
	return job{match[1], match[2]}, nil
}

// submitted matches what --parsable prints, among what a site's wrapper may add.
var submitted = regexp.MustCompile(`(?m)^(\d+)(?:;(\S+))?\s*$`)

func jobIDs(jobs []job) (ids []string) {
	for _, j := range jobs {
		ids = append(ids, j.id)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// What sbatch says when it fails for the time being.
var (
	// noAnswer leaves open whether the job was taken.
	noAnswer = regexp.MustCompile(`(?i)timed out|zero bytes were transmitted|unable to contact slurm controller|(receive|send|connection) failure|standby mode`)
	// queueFull is a limit on submitted jobs, such as AssocMaxSubmitJobLimit or QOSMaxSubmitJobPerUserLimit.
	queueFull = regexp.MustCompile(`(?i)(max|grp)submit|temporarily unable to accept|resource temporarily unavailable`)
	// againstPolicy is said for that limit too, by versions that give no reason.
	againstPolicy = regexp.MustCompile(`(?i)job submit limit`)
)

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
