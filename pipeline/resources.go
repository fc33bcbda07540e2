package pipeline

import (
	"cmp"
	"reflect"

	"github.com/dcid/dcid/pipeline/manifest"
)

// Resources is what a step asks of a cluster. It is in no key. A zero field
// leaves the choice to the cluster.
type Resources struct {
	Partition string `yaml:"partition" optional:"true" help:"the partition to run in"`
	Account   string `yaml:"account" optional:"true" help:"the account to charge"`
	Time      string `yaml:"time" optional:"true" help:"a job's time limit, in Slurm's notation, such as 4:00:00"`
	Memory    string `yaml:"memory" optional:"true" help:"a job's memory, such as 16G"`
	CPUs      int    `yaml:"cpus" optional:"true" min:"1" help:"a job's cores"`
	GPUs      string `yaml:"gpus" optional:"true" help:"a job's GPUs: a count, or a type and a count such as a100:1"`
}

// Or fills the fields that are zero from other.
func (r Resources) Or(other Resources) Resources {
	return Resources{
		cmp.Or(r.Partition, other.Partition), cmp.Or(r.Account, other.Account), cmp.Or(r.Time, other.Time),
		cmp.Or(r.Memory, other.Memory), cmp.Or(r.CPUs, other.CPUs), cmp.Or(r.GPUs, other.GPUs),
	}
}

func decodeResources(v *manifest.Value) (Resources, error) {
	var r Resources
	if v == nil {
		return r, nil
	}
	err := new(decoder).structure("resources", v, reflect.ValueOf(&r).Elem())
	return r, err
}
