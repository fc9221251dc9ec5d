package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/suggest"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// narrowed gives the deployment with only these stacks, and with their edges.
func narrowed(d *deployment.Deployment, nodes []graph.Node) *deployment.Deployment {
	byID := map[string]deployment.Definition{}
	for _, s := range d.Stacks {
		byID[s.ID] = *s
	}
	part := *d
	part.Stacks = []*deployment.Definition{}
	for _, node := range nodes {
		s := byID[node.ID]
		s.Needs = node.Needs
		s.DestroyAfter = node.DestroyAfter
		part.Stacks = append(part.Stacks, &s)
	}
	return &part
}

func printGraph(d *deployment.Deployment, format string, secrets *secret.Set) error {
	switch format {
	case "text":
		return printTable(d)
	case "json":
		return printJSON(d, secrets)
	case "mermaid":
		printMermaid(d)
		return nil
	}
	return fmt.Errorf("there is no format %q%s", format, suggest.Hint(format, []string{"text", "json", "mermaid"}))
}

// printTable numbers the levels. Stacks of one level can run side by side.
func printTable(d *deployment.Deployment) error {
	var levels [][]*deployment.Definition
	depths := map[string]int{}
	for _, s := range d.Stacks {
		for _, id := range slices.Concat(s.Needs, s.Follows) {
			depths[s.ID] = max(depths[s.ID], depths[id])
		}
		depths[s.ID]++
		if depths[s.ID] > len(levels) {
			levels = append(levels, nil)
		}
		levels[depths[s.ID]-1] = append(levels[depths[s.ID]-1], s)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "LEVEL\tSTACK\tNEEDS")
	for index, level := range levels {
		for _, s := range level {
			_, _ = fmt.Fprintf(table, "%d\t%s\t%s\n", index+1, s.ID, strings.Join(s.Needs, ", "))
		}
	}
	return table.Flush()
}

func printJSON(d *deployment.Deployment, secrets *secret.Set) error {
	for _, s := range d.Stacks {
		s.Variables = withoutSensitive(s)
		flags := &s.Settings.ExtraArgs
		flags.Init = withoutValues(flags.Init)
		flags.Plan = withoutValues(flags.Plan)
		flags.Apply = withoutValues(flags.Apply)
		s.TemplateVariables, _ = jsonvalue.MapLeaves(s.TemplateVariables, mask).(map[string]any)
	}
	var plain any
	if err := jsonvalue.Convert(d, &plain); err != nil {
		return err
	}
	d.LearnSecrets(secrets)
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(secrets.RedactValue(plain))
}

// withoutValues masks the variables and the backend's settings among flags.
func withoutValues(args []string) []string {
	flags := terraform.ParseFlags(args)
	for i, flag := range flags {
		if name, _, isPair := strings.Cut(flag.Value, "="); isPair &&
			(flag.Name == "var" || flag.Name == "backend-config") {
			flags[i].Value = name + "=" + secret.Mask
		}
	}
	return terraform.Arguments(flags)
}

func mask(any) any { return secret.Mask }

// withoutSensitive masks the variables that the stack declares sensitive. Where its files are not at hand, any may be.
func withoutSensitive(s *deployment.Definition) map[string]any {
	sensitive := map[string]bool{}
	unknown := s.TemplateVariables != nil || s.Generate != nil
	for _, source := range s.Sources {
		unknown = unknown || source.IsFetched()
		if source.Dir == "" {
			continue
		}
		module, err := tfconfig.Load(source.Dir, func() (bool, error) { return true, nil })
		if err != nil {
			unknown = unknown || !errors.Is(err, fs.ErrNotExist)
			continue
		}
		for _, path := range module.SecretPaths("") {
			sensitive[path[0]] = true
		}
	}
	variables := maps.Clone(s.Variables)
	for name, value := range variables {
		if unknown || sensitive[name] {
			variables[name] = jsonvalue.MapLeaves(value, mask)
		}
	}
	return variables
}

// printMermaid numbers the nodes, since a stack may have a name that Mermaid reserves, such as "end".
func printMermaid(d *deployment.Deployment) {
	fmt.Println("flowchart LR")
	nodes := map[string]string{}
	for index, s := range d.Stacks {
		nodes[s.ID] = fmt.Sprint("s", index)
		fmt.Printf("  %s[%q]\n", nodes[s.ID], s.ID)
		for _, id := range s.Needs {
			if nodes[id] != "" {
				fmt.Printf("  %s --> %s\n", nodes[id], nodes[s.ID])
			}
		}
	}
}
