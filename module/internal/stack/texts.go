package stack

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Texts lists the strings of the resources that the plan changes, any of which may be the path of a file.
func (p *Planned) Texts() []string {
	var texts []string
	for _, change := range p.Changes {
		texts = append(texts, stringsIn(gjson.ParseBytes(change.After))...)
		texts = append(texts, stringsIn(gjson.ParseBytes(change.Before))...)
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return !strings.Contains(text, "/") })
	slices.Sort(texts)
	return slices.Compact(texts)
}

// Archives lists the files that the plan's data sources have packed.
func (p *Planned) Archives() []string {
	if p.archive == nil {
		return nil
	}
	return stringsIn(gjson.GetBytes(p.archive.State,
		`resources.#(type=="archive_file")#|#(mode=="data")#.instances.#.attributes.output_path`))
}

// StateHolds reports whether the state that the plan starts from has this text anywhere.
func (p *Planned) StateHolds(text string) bool {
	return p.archive != nil && bytes.Contains(p.archive.Stored, []byte(text))
}

func stringsIn(value gjson.Result) (texts []string) {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	if value.Type == gjson.JSON {
		for _, part := range value.ForEach {
			texts = append(texts, stringsIn(part)...)
		}
	}
	return texts
}
