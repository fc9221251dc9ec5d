package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

func printGraph(d *deployment.Deployment, format string) error {
	switch format {
	case "text":
		return printTable(d)
	case "json":
		return printJSON(d)
	case "mermaid":
		printMermaid(d)
		return nil
	}
	return fmt.Errorf("there is no format %q%s", format, suggest.Hint(format, []string{"text", "json", "mermaid"}))
}

// printTable numbers the levels. Stacks of one level can run side by side.
func printTable(d *deployment.Deployment) error {
	var levels [][]*deployment.Stack
	depths := map[string]int{}
	for _, s := range d.Stacks {
		for _, id := range s.Needs {
			depths[s.ID] = max(depths[s.ID], depths[id])
		}
		if depths[s.ID]++; depths[s.ID] > len(levels) {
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

func printJSON(d *deployment.Deployment) error {
	var plain any
	if err := jsonvalue.Convert(d, &plain); err != nil {
		return err
	}
	var secrets secret.Set
	d.LearnSecrets(&secrets)
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(secrets.RedactValue(plain))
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
