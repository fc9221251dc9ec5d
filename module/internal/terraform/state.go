package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/process"
)

// State is a state's JSON, with its outline. The zero value is a state that was never written.
type State struct {
	Content []byte
	Lineage string
	Serial  uint64
	// Resources counts the instances of managed resources, and not data sources.
	Resources, Outputs int
	// Sealed says that the content is encrypted or damaged, so the counts are not known.
	Sealed bool
	// essence outlives Content.
	essence string
}

// Outline is the state without its content.
func (s State) Outline() State {
	if s.Content != nil {
		var ids []string
		for _, instances := range gjson.GetBytes(s.Content, `resources.#(mode=="managed")#.instances`).ForEach {
			for _, instance := range instances.ForEach {
				ids = append(ids, instance.Get("attributes.id").String()+instance.Get("status").String())
			}
		}
		slices.Sort(ids)
		s.essence = digest.OfValues(ids, gjson.GetBytes(s.Content, "outputs").Value())
	}
	s.Content = nil
	return s
}

// Mark changes whenever the state moves, and cannot be guessed without its ids and outputs.
// A plan's copy of the state has the same, though a provider may have upgraded its attributes.
func (s State) Mark() string {
	if s.Lineage == "" {
		return ""
	}
	return digest.OfValues(s.Lineage, s.Serial, s.Outline().essence)
}

// ParseState reads the JSON of a state.
func ParseState(content []byte) State {
	if len(content) == 0 {
		return State{}
	}
	fields := gjson.GetManyBytes(content, "lineage", "serial", `resources.#(mode=="managed")#.instances.#`, "outputs", "resources")
	state := State{Content: content, Lineage: fields[0].String(), Serial: fields[1].Uint(), Outputs: len(fields[3].Map())}
	for _, count := range fields[2].Array() {
		state.Resources += int(count.Int())
	}
	state.Sealed = !gjson.ValidBytes(content) || !fields[4].Exists()
	return state
}

// Empty reports whether the state holds nothing that could be lost.
func (s State) Empty() bool { return s.Resources+s.Outputs == 0 && !s.Sealed }

// Addresses lists the instances of the managed resources.
func (s State) Addresses() (addresses []string) {
	for _, resource := range gjson.GetBytes(s.Content, `resources.#(mode=="managed")#`).ForEach {
		address := strings.TrimPrefix(fmt.Sprintf("%s.%s.%s", resource.Get("module"), resource.Get("type"), resource.Get("name")), ".")
		for _, instance := range resource.Get("instances").ForEach {
			addresses = append(addresses, strings.TrimSuffix(address+"["+instance.Get("index_key").Raw+"]", "[]"))
		}
	}
	return addresses
}

// OutputsJSON is the outputs, as `output -json` gives them.
func (s State) OutputsJSON() string {
	if outputs := gjson.GetBytes(s.Content, "outputs"); outputs.IsObject() {
		return outputs.Raw
	}
	return "{}"
}

// Continues reports whether the state is earlier, or a later version of it. A backend may give a pushed state a new lineage.
func (s State) Continues(earlier State) bool {
	if s.Lineage == earlier.Lineage && s.Serial >= earlier.Serial {
		return true
	}
	return !s.Sealed && !earlier.Sealed && s.resourcesDigest() == earlier.resourcesDigest()
}

func (s State) resourcesDigest() string {
	return digest.OfValues(gjson.GetBytes(s.Content, "resources.#.instances.#.attributes").Value())
}

// Next makes the state that follows this one, and holds these outputs and nothing else.
func (s State) Next(lineage string, outputs map[string]string) State {
	typed := map[string]any{}
	for name, value := range outputs {
		typed[name] = map[string]string{"value": value, "type": "string"}
	}
	if s.Lineage != "" {
		lineage = s.Lineage
	}
	content, _ := json.Marshal(map[string]any{ // plain data always encodes
		"version": 4, "terraform_version": oldestVersion, "serial": s.Serial + 1, "lineage": lineage, "outputs": typed, "resources": []any{},
	})
	return ParseState(content)
}

// OutputsOfFile gives the outputs in a state file as JSON, apart from any project.
// It needs no workspace, no variable and no flag, so it can go through terraform-exec.
func OutputsOfFile(ctx context.Context, binary string, env process.Env, file string) (string, error) {
	empty, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(empty)
	tool, err := tfexec.NewTerraform(empty, binary)
	if err != nil {
		return "", err
	}
	var stdout strings.Builder
	tool.SetStdout(&stdout)
	if err := tool.SetEnv(tfexec.CleanEnv(env.With("TF_DATA_DIR=" + empty))); err != nil {
		return "", err
	}
	// Its own reading of the JSON fails on a line that a wrapper prints first.
	_, err = tool.Output(ctx, tfexec.State(file)) //nolint:staticcheck // Only -state reads a file without a configuration and an init.
	if printed := document(stdout.String()); gjson.Valid(printed) {
		return printed, nil
	}
	return "", fmt.Errorf("reading the outputs in %s: %w", file, err)
}
